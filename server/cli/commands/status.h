/* `berth status` is a list of sections. Each reads what it needs, then writes itself as text or as JSON. */
#pragma once

#include "server/cli/source.h"
#include "server/document/writer.h"
#include "server/output/text_table.h"

struct status {
    struct arena *arena;
    const struct config *config;
    const struct source *source;
    const char *own_namespace;
    int64_t now_ms;
};

struct status_section {
    const char *key, *title;
    /* What the other two are given, in the arena. NULL with the cause. */
    const void *(*read)(const struct status *status, struct error *error);
    void (*write_text)(const struct status *status, const void *content, struct terminal *terminal);
    void (*write_json)(const struct status *status, const void *content, struct writer *writer,
                       const char *key);
};

extern const struct status_section STAGGER_SECTION;
extern const struct status_section NODES_SECTION;
extern const struct status_section SUSPENSION_SECTION;

/* A section's table, with titles as for text_table_titles. Without rows it prints as "none". */
struct text_table status_text_table(struct terminal *terminal, const char *titles);
void status_print_text_table(const struct text_table *text_table);
