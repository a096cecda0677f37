#include "scene.h"

#include "testing.h"

struct cache *scene_cache(void)
{
    struct error error;
    struct cache *cache = cache_load("admission/scene.yaml", &error);
    assert_non_null(cache);
    return cache;
}

const struct json *scene_document(struct arena *arena, struct scene_deployment deployment)
{
    const char *text =
        arena_printf(arena,
                     "{\"apiVersion\":\"apps/v1\",\"kind\":\"Deployment\","
                     "\"metadata\":{\"namespace\":\"shop\",\"name\":\"%s\",\"uid\":\"%s\",\"generation\":%d},"
                     "\"spec\":{\"replicas\":1,\"selector\":{\"matchLabels\":{\"app\":\"a\"}},\"template\":{"
                     "\"metadata\":{\"labels\":{\"app\":\"a\"}},\"spec\":{\"containers\":[{\"name\":\"app\","
                     "\"image\":\"app\",\"resources\":{\"requests\":{\"cpu\":\"%s\"}}}]}}}}",
                     deployment.name, deployment.uid, deployment.generation, deployment.cpu);
    struct error error;
    return json_parse(arena, text, strlen(text), &error);
}

struct review scene_creation(struct arena *arena, struct scene_deployment deployment)
{
    return (struct review){.uid = "u",
                           .user = "admin",
                           .operation = "CREATE",
                           .kind_name = "Deployment",
                           .ns = "shop",
                           .name = deployment.name,
                           .subresource = "",
                           .field_manager = "",
                           .kind = KIND_DEPLOYMENT,
                           .object = scene_document(arena, deployment)};
}
