/* Each autoscaler that Berth found, with its pools or node groups. */
#include "server/cli/commands/status.h"

#include "policy/scheduling/supply/supply.h"

static void write_source(struct writer *writer, const struct node_source *source, struct arena *arena)
{
    write_object(writer, NULL);
    write_string(writer, "autoscaler", source_actor(source));
    write_string(writer, "name", source->name);
    write_string(writer, "state", source_state(source, arena));
    write_object_end(writer);
}

bool status_autoscalers(const struct status *status, struct error *error)
{
    (void)error;
    struct arena *arena = status->arena;
    const struct supply *supply =
        headroom_supply(&status->source->view.evidence, &status->config->headroom, arena);
    struct text_table table = status_text_table(status->terminal, "AUTOSCALER|FROM|STATE");
    FOR_EACH (source, supply->sources) {
        if (source->type == SOURCE_EXPECTED)
            continue;
        const char *row[] = {source_actor(source), source->name ? source_title(source, arena) : "-",
                             source_state(source, arena)};
        if (status->writer)
            write_source(status->writer, source, arena);
        else
            text_table_texts(&table, TEXT_LIST(row));
    }
    if (!status->writer)
        status_print_text_table(&table);
    return true;
}
