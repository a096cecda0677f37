/* The type of an unquoted YAML scalar, by the YAML 1.1 rules that kubectl and Helm follow. */
#pragma once

/* Gives a cJSON type, and the value of a number. */
int yaml_scalar_type(const char *text, double *number);
