#include "server/records/nodes_lease.h"

bool nodes_lease_read(struct lease_call *call, const char **text, struct error *error)
{
    struct lease lease;
    if (!lease_get(call, NODES_LEASE, &lease, error))
        return error_prefix(error, "cannot read Lease %s/" NODES_LEASE, call->ns);
    *text = label_value(lease.annotations, NODES_RECORD_KEY);
    return true;
}
