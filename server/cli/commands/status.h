/* `berth status` is a list of sections. Each reads what it needs, then writes itself as text or as JSON. */
#pragma once

#include "server/cli/grid.h"
#include "server/cli/source.h"
#include "server/document/writer.h"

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
    void (*write_text)(const struct status *status, const void *content, struct page *page);
    void (*write_json)(const struct status *status, const void *content, struct writer *writer,
                       const char *key);
};

extern const struct status_section STAGGER_SECTION;
extern const struct status_section NODES_SECTION;
extern const struct status_section SUSPENSION_SECTION;

/* A section's table, with titles as for grid_titles. Without rows it prints as "none". */
struct grid status_grid(struct page *page, const char *titles);
void status_print_grid(const struct grid *grid);
