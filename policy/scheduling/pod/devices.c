/*
 * DRAExtendedResource, on by default from 1.36: on a node that lacks an extended resource, the devices of a
 * DeviceClass may serve it.
 */
#include "policy/cluster/evidence.h"
#include "policy/scheduling/pod/effective.h"

enum { ON_BY_DEFAULT_SINCE = 36 };

static bool class_may_serve(const struct effective_pod *effective, const char *resource)
{
    const struct evidence *evidence = effective->evidence;
    if (text_starts_with(resource, "deviceclass.resource.kubernetes.io/"))
        return true;
    object_list classes = evidence_objects(evidence, KIND_DEVICE_CLASS, "", effective->arena);
    FOR_EACH (class, classes)
        if (text_equal(((const struct device_class *)*class)->extended_resource, resource))
            return true;
    return !evidence_has_read(evidence, KIND_DEVICE_CLASS, "") &&
           evidence_least_minor(evidence) >= ON_BY_DEFAULT_SINCE;
}

void effective_pod_leave_to_devices(struct effective_pod *effective, struct extended_units *extended,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strchr(extended[i].name, '/') && class_may_serve(effective, extended[i].name) &&
            assuming(effective->assumptions, ASSUME_DEVICES_SERVE))
            extended[i].units = 0;
}
