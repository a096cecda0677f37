/* How far Berth acts on what it finds. Each mode does all that the one before it does. */
#pragma once

#include "policy/base/basics.h"

enum mode { MODE_OFF, MODE_AUDIT, MODE_WARN, MODE_ENFORCE };
#define MODE_CHOICES "off, audit, warn or enforce"

const char *mode_name(enum mode mode);
/* False for NULL too. */
bool mode_parse(const char *text, enum mode *mode) MUST_USE;
