/* NodePorts (HostPortInfo.CheckConflict): two pods on a node cannot hold the same host port. */
#include "policy/scheduling/filters/filters.h"

bool ports_conflict(const struct pod_spec *a, const struct pod_spec *b)
{
    FOR_EACH (mine, a->host_ports)
        FOR_EACH (theirs, b->host_ports)
            if (mine->port == theirs->port && text_equal(mine->protocol, theirs->protocol) &&
                (!mine->ip || !theirs->ip || text_equal(mine->ip, theirs->ip)))
                return true;
    return false;
}
