#include "server/cache/snapshot.h"

#include "server/cli/source.h"

enum exit_status command_snapshot(struct invocation *invocation)
{
    struct error error;
    CLEANUP(source_close) struct source source = {0};
    if (!source_open_flags(&source, &invocation->arguments, &error))
        return command_failed(&error);
    kube_select_object(source.kube, &invocation->config.headroom.autoscaler_status);
    const char *expected_nodes = source_expected_node_record(&source, &invocation->config);
    return snapshot_write(source.kube, expected_nodes, stdout, &error) ? EXIT_GO_AHEAD
                                                                       : command_failed(&error);
}
