#include "policy/model/storage.h"

#include "policy/base/hash.h"

const struct in_tree_plugin IN_TREE_PLUGINS[IN_TREE_PLUGIN_COUNT] = {
    {"kubernetes.io/aws-ebs", "awsElasticBlockStore", "volumeID", "ebs.csi.aws.com",
     "topology.ebs.csi.aws.com/zone"},
    {"kubernetes.io/gce-pd", "gcePersistentDisk", "pdName", "pd.csi.storage.gke.io", "topology.gke.io/zone"},
    {"kubernetes.io/cinder", "cinder", "volumeID", "cinder.csi.openstack.org",
     "topology.cinder.csi.openstack.org/zone"},
    {"kubernetes.io/azure-disk", "azureDisk", "diskURI", "disk.csi.azure.com", NULL},
    {"kubernetes.io/azure-file", "azureFile", "shareName", "file.csi.azure.com", NULL},
    {"kubernetes.io/vsphere-volume", "vsphereVolume", "volumePath", "csi.vsphere.vmware.com", NULL},
    {"kubernetes.io/portworx-volume", "portworxVolume", "volumeID", "pxd.portworx.com", NULL},
};

const struct in_tree_plugin *plugin_replaced_by(const char *driver)
{
    for (size_t i = 0; i < IN_TREE_PLUGIN_COUNT; i++)
        if (text_equal(IN_TREE_PLUGINS[i].driver, driver))
            return &IN_TREE_PLUGINS[i];
    return NULL;
}

uint64_t claim_key(const char *ns, const char *name)
{
    return hash_text(hash_text(0, ns), name) | 1;
}

const struct node_driver *csi_node_driver(const struct csi_node *node, const char *driver)
{
    if (node)
        FOR_EACH (entry, node->drivers)
            if (text_equal(entry->name, driver))
                return entry;
    return NULL;
}

bool csi_node_migrated(const struct csi_node *node, const char *driver)
{
    const struct in_tree_plugin *plugin = plugin_replaced_by(driver);
    return plugin && node->migrated >> (plugin - IN_TREE_PLUGINS) & 1;
}
