#include "decode_fixture.h"

#include <stdio.h>

static void kinds_are_told_by_group_and_name(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        enum kind kind;
    } CASES[] = {
        {"apiVersion: apps/v1\nkind: StatefulSet", KIND_STATEFUL_SET},
        {"apiVersion: apps.example/v1\nkind: StatefulSet", KIND_OTHER},
        {"kind: Service", KIND_OTHER},
        {"kind: ConfigMap\nmetadata: {name: cluster-autoscaler-status, namespace: kube-system}",
         KIND_AUTOSCALER_STATUS},
        {"kind: ConfigMap\nmetadata: {name: cluster-autoscaler-status}", KIND_AUTOSCALER_STATUS},
        {"kind: ConfigMap\nmetadata: {name: other, namespace: kube-system}", KIND_OTHER},
    };
    for (size_t i = 0; i < ROWS(CASES); i++)
        assert_int_equal(decode_kind(yaml_object(CASES[i].text)), CASES[i].kind);
}

static void a_taint_is_outdated_once_its_cause_is_gone(void **state)
{
    (void)state;
    static const struct {
        const char *taint, *cordoned, *condition;
        bool outdated;
    } CASES[] = {
        {"not-ready", "false", "type: Ready, status: 'True'", true},
        {"not-ready", "false", "type: Ready, status: 'False'", false},
        {"unreachable", "false", "type: Ready, status: Unknown", false},
        {"unschedulable", "false", "type: Ready, status: 'True'", true},
        {"unschedulable", "true", "type: Ready, status: 'True'", false},
        {"disk-pressure", "false", "type: DiskPressure, status: 'False'", true},
        {"disk-pressure", "false", "type: Ready, status: 'True'", false},
        {"out-of-service", "false", "type: Ready, status: 'True'", false},
    };
    for (size_t i = 0; i < ROWS(CASES); i++) {
        char text[256];
        snprintf(
            text, sizeof text,
            "spec: {unschedulable: %s, taints: [{key: node.kubernetes.io/%s}]}, status: {conditions: [{%s}]}",
            CASES[i].cordoned, CASES[i].taint, CASES[i].condition);
        assert_int_equal(((const struct node *)decoded("Node", text))->taints.items[0].outdated,
                         CASES[i].outdated);
    }
}

static void a_deployment_gets_the_defaults(void **state)
{
    (void)state;
    const struct workload *got = decoded("Deployment", "spec: {replicas: null, " SOME_TEMPLATE "}");
    assert_string_equal(got->object.ns, "shop");
    assert_true(got->replicas == 1 && got->replicas_omitted && got->strategy == STRATEGY_ROLLING);
    assert_true(got->max_surge.percent && got->max_surge.value == 25);
    assert_true(got->max_unavailable.percent && got->max_unavailable.value == 25);

    got =
        decoded("Deployment",
                "spec: {replicas: 0, paused: true, selector: {matchLabels: {a: b}}, strategy: "
                "{rollingUpdate: {maxSurge: 200%, maxUnavailable: 0}}, " SOME_TEMPLATE "}, "
                "status: {observedGeneration: 5, replicas: 4, updatedReplicas: 3, readyReplicas: 2, "
                "availableReplicas: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}");
    assert_true(got->replicas == 0 && !got->replicas_omitted && got->paused && got->status.failed);
    assert_true(got->max_surge.value == 200 && !got->max_unavailable.percent &&
                got->max_unavailable.value == 0);
    assert_true(got->status.observed_generation == 5 && got->status.replicas == 4 &&
                got->status.updated == 3 && got->status.ready == 2 && got->status.available == 1);
    assert_string_equal(selector_text(&got->selector), "a In b");

    got = decoded("Deployment", "spec: {strategy: {type: Recreate}, " SOME_TEMPLATE "}");
    assert_int_equal(got->strategy, STRATEGY_RECREATE);
}

static void a_stateful_set_has_its_order_and_claims(void **state)
{
    (void)state;
    const struct workload *got =
        decoded("StatefulSet", "spec: {podManagementPolicy: Parallel, ordinals: {start: 3}, updateStrategy: "
                               "{rollingUpdate: {partition: 2}}, "
                               "volumeClaimTemplates: [{metadata: {name: data}}], " SOME_TEMPLATE
                               "}, status: {currentRevision: a, updateRevision: b}");
    assert_true(got->parallel && got->first_ordinal == 3 && got->partition == 2 &&
                got->max_unavailable.value == 1);
    assert_true(text_equal(got->claim_templates.items[0].name, "data") &&
                !got->claim_templates.items[0].request.storage_class);
    assert_true(text_equal(got->status.current_revision, "a") &&
                text_equal(got->status.update_revision, "b"));
    got = decoded("StatefulSet", "spec: {updateStrategy: {type: OnDelete}, " SOME_TEMPLATE "}");
    assert_true(got->strategy == STRATEGY_ON_DELETE && !got->parallel);
}

static void a_job_counts_the_pods_that_run_at_once(void **state)
{
    (void)state;
    static const struct {
        const char *spec;
        int32_t replicas;
    } CASES[] = {{"suspend: false", 1},
                 {"completions: 5", 1},
                 {"parallelism: 4", 4},
                 {"parallelism: 4, completions: 2", 2},
                 {"parallelism: 0", 0}};
    for (size_t i = 0; i < ROWS(CASES); i++) {
        const struct workload *job =
            decoded("Job", arena_printf(decoding_arena(), "spec: {%s, " SOME_TEMPLATE "}", CASES[i].spec));
        assert_int_equal(job->replicas, CASES[i].replicas);
    }
    const struct workload *job =
        decoded("Job", "metadata: {generateName: migrate-}, spec: {suspend: true, " SOME_TEMPLATE "}, "
                       "status: {active: 2, succeeded: 1, conditions: [{type: Failed, status: 'False'}, "
                       "{type: Complete, status: 'True'}]}");
    assert_string_equal(job->object.name, "migrate-");
    assert_true(job->paused && job->status.replicas == 2 && job->status.succeeded == 1 &&
                job->status.complete && !job->status.failed);
}

static void revisions_carry_the_hash_of_their_pods(void **state)
{
    (void)state;
    const struct revision *got = decoded(
        "ReplicaSet",
        "spec: {replicas: 0, template: {metadata: {labels: {pod-template-hash: abc}}, spec: {" ONE_CONTAINER
        "}}}");
    assert_true(text_equal(got->hash, "abc") && !got->spec);
    got = decoded("ReplicaSet", "spec: {replicas: 2, " SOME_TEMPLATE "}");
    assert_true(got->replicas == 2 && got->spec);

    const struct workload *set = decoded("StatefulSet", "spec: {" SOME_TEMPLATE "}");
    got = decoded("ControllerRevision",
                  "metadata: {name: db-1, ownerReferences: [{kind: StatefulSet, name: db, controller: "
                  "true}]}, data: {spec: {template: {$patch: replace, spec: {" ONE_CONTAINER "}}}}");
    assert_true(text_equal(got->hash, "db-1") && got->spec &&
                template_equal(got->identity, set->pod.identity));
    got = decoded("ControllerRevision", "data: {spec: {template: a virtual machine}}");
    assert_null(got->spec);
}

static void only_useful_annotations_are_kept(void **state)
{
    (void)state;
    const struct namespace_object *space = decoded(
        "Namespace", arena_printf(decoding_arena(),
                                  "metadata: {name: shop, namespace: ignored, annotations: {a: 010, b: null, "
                                  "long: x%01024d, kubectl.kubernetes.io/last-applied-configuration: x}}",
                                  0));
    assert_string_equal(space->object.ns, "");
    assert_int_equal(space->metadata.annotations.count, 1);
    assert_string_equal(label_value(space->metadata.annotations, "a"), "010");
    assert_string_equal(label_value(space->metadata.labels, "kubernetes.io/metadata.name"), "shop");
    const struct node *node =
        decoded("Node", "metadata: {name: n1, annotations: {a: b, karpenter.sh/x: c, berth/x: d}}");
    assert_true(node->metadata.annotations.count == 2 && !label_value(node->metadata.annotations, "a"));
}

static void a_node_has_its_room_and_state(void **state)
{
    (void)state;
    const struct node *node =
        decoded("Node", "spec: {unschedulable: true, taints: [{key: k, effect: NoSchedule}]}, status: "
                        "{capacity: {cpu: 4}, allocatable: {cpu: 3900m, example.com/gpu: 2}, "
                        "conditions: [{type: DiskPressure, status: 'False'}, {type: Ready, status: 'True', "
                        "lastTransitionTime: '1970-01-01T00:00:02Z'}]}");
    assert_true(node->cordoned && node->ready && node->ready_changed_ms == 2000);
    assert_true(node->allocatable.core[RESOURCE_CPU] == 3900 &&
                usage_of(&node->allocatable, "example.com/gpu") == 2);
    assert_true(node->taints.items[0].effect == EFFECT_NO_SCHEDULE && !node->taints.items[0].value);
    assert_int_equal(node->minor_version, 0);
    node = decoded("Node", "status: {capacity: {cpu: 4}, nodeInfo: {kubeletVersion: v1.30.3-eks-1}}");
    assert_int_equal(node->minor_version, 30);
    assert_true(node->allocatable.core[RESOURCE_CPU] == 4000 && !node->ready);
}

static void limits_and_classes_are_read(void **state)
{
    (void)state;
    const struct quota *quota = decoded(
        "ResourceQuota", "spec: {hard: {requests.cpu: 2}, scopes: [NotBestEffort, VolumeAttributesClass], "
                         "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, "
                         "values: [low]}]}}, status: {hard: {requests.cpu: 1}, used: {requests.cpu: 500m}}");
    assert_string_equal(resources_text(quota->hard), "requests.cpu=2000");
    assert_string_equal(resources_text(quota->used), "requests.cpu=500");
    const struct quota_scope *scopes = quota->scopes.items;
    assert_true(scopes[0].name == SCOPE_NOT_BEST_EFFORT && scopes[1].name == SCOPE_NOT_FOR_PODS &&
                scopes[2].name == SCOPE_PRIORITY_CLASS);
    assert_false(requirement_matches(&scopes[2].priority_class, "low"));

    const struct limit_range *range =
        decoded("LimitRange", "spec: {limits: [{type: PersistentVolumeClaim}, {type: Container, max: {cpu: "
                              "2}, min: {cpu: 1, memory: 5}}, {type: Pod, max: {cpu: 3}}]}");
    const struct limit_item *items = range->limits.items;
    assert_string_equal(resources_text(items[0].default_limit), "cpu=2000");
    assert_string_equal(resources_text(items[0].default_request), "cpu=2000 memory=5");
    assert_true(range->limits.count == 2 && items[1].whole_pod && items[1].default_limit.count == 0);

    const struct priority_class *priority =
        decoded("PriorityClass", "value: -10, globalDefault: true, preemptionPolicy: Never");
    assert_true(priority->value == -10 && priority->global_default && priority->never_preempts);
    const struct runtime_class *runtime = decoded(
        "RuntimeClass",
        "overhead: {podFixed: {cpu: 5m}}, scheduling: {nodeSelector: {a: b}, tolerations: [{key: k}]}");
    assert_string_equal(resources_text(runtime->overhead), "cpu=5");
    assert_true(runtime->node_selector.count == 1 && runtime->tolerations.count == 1);

    const struct node_pool *pool =
        decoded("NodePool",
                "spec: {limits: {cpu: 10}, template: {metadata: {labels: {a: b}}, spec: {taints: [{key: k}], "
                "requirements: [{key: cores, operator: Gte, values: [4]}]}}}, status: {resources: {cpu: 8}}");
    assert_string_equal(selector_text(&pool->requirements), "cores Gt 3");
    assert_string_equal(resources_text(pool->limits), "cpu=10000");
    assert_string_equal(resources_text(pool->used), "cpu=8000");
    assert_true(pool->labels.count == 1 && pool->taints.count == 1);
}

static void storage_is_read(void **state)
{
    (void)state;
    const struct claim *claim = decoded(
        "PersistentVolumeClaim", "metadata: {name: c, annotations: {volume.kubernetes.io/selected-node: n1, "
                                 "volume.beta.kubernetes.io/storage-class: old}}, "
                                 "spec: {volumeName: v, storageClassName: new, accessModes: "
                                 "[ReadWriteOncePod]}, status: {phase: Lost}");
    assert_true(text_equal(claim->request.storage_class, "old") && text_equal(claim->selected_node, "n1") &&
                text_equal(claim->volume_name, "v"));
    assert_true(claim->lost && !claim->deleting && claim->request.access.once_pod &&
                !claim->request.access.once);

    const struct volume *volume = decoded(
        "PersistentVolume",
        "spec: {csi: {driver: disk}, accessModes: [ReadWriteOnce, ReadOnlyMany], nodeAffinity: {required: "
        "{nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}}");
    assert_true(volume->attaches && text_equal(volume->disk.driver, "disk") && volume->access.once &&
                volume->access.read_many);
    assert_string_equal(selector_text(&volume->node_affinity.items[0].labels), "zone In a");
    assert_false(
        ((const struct volume *)decoded("PersistentVolume", "spec: {hostPath: {path: /x}}"))->attaches);

    const struct storage_class *class = decoded(
        "StorageClass", "metadata: {name: s, annotations: {storageclass.kubernetes.io/is-default-class: "
                        "'true'}}, provisioner: kubernetes.io/no-provisioner, allowedTopologies: "
                        "[{matchLabelExpressions: [{key: zone, values: [a, b]}]}]");
    assert_true(class->is_default && !class->driver);
    assert_string_equal(selector_text(&class->allowed_topologies.items[0].labels), "zone In a,b");
    assert_true(((const struct csi_driver *)decoded("CSIDriver", "spec: {}"))->attach_required);
    assert_false(
        ((const struct csi_driver *)decoded("CSIDriver", "spec: {attachRequired: false}"))->attach_required);
}

#define UNKNOWN_VALUE(type, kind, fields) (((const struct type *)decoded(kind, fields))->unknown_value)
#define LATER_OPERATOR "matchExpressions: [{key: a, operator: Later}]"

static void unknown_values_in_storage_are_kept_and_not_guessed(void **state)
{
    (void)state;
    const char *values[] = {
        UNKNOWN_VALUE(claim, "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce, Later]}"),
        UNKNOWN_VALUE(claim, "PersistentVolumeClaim", "spec: {volumeMode: Later}"),
        UNKNOWN_VALUE(volume, "PersistentVolume",
                      "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{" LATER_OPERATOR "}]}}}"),
        UNKNOWN_VALUE(storage_class, "StorageClass", "volumeBindingMode: Later"),
        UNKNOWN_VALUE(storage_capacity, "CSIStorageCapacity", "nodeTopology: {" LATER_OPERATOR "}"),
        UNKNOWN_VALUE(workload, "StatefulSet",
                      "spec: {" SOME_TEMPLATE
                      ", volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [Later]}}]}"),
    };
    for (size_t row = 0; row < ROWS(values); row++)
        assert_contains(values[row] ? values[row] : "", "Later");
    assert_null(UNKNOWN_VALUE(claim, "PersistentVolumeClaim",
                              "spec: {accessModes: [ReadOnlyMany], volumeMode: Block}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_are_told_by_group_and_name),
        cmocka_unit_test(a_taint_is_outdated_once_its_cause_is_gone),
        cmocka_unit_test(a_deployment_gets_the_defaults),
        cmocka_unit_test(a_stateful_set_has_its_order_and_claims),
        cmocka_unit_test(a_job_counts_the_pods_that_run_at_once),
        cmocka_unit_test(revisions_carry_the_hash_of_their_pods),
        cmocka_unit_test(only_useful_annotations_are_kept),
        cmocka_unit_test(a_node_has_its_room_and_state),
        cmocka_unit_test(limits_and_classes_are_read),
        cmocka_unit_test(storage_is_read),
        cmocka_unit_test(unknown_values_in_storage_are_kept_and_not_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
