#include "server/controller/ca_bundle.h"

#include <stdio.h>

#include "server/base/base64.h"
#include "server/document/string_object.h"

static const struct kind_info CONFIGURATION_KIND = {"ValidatingWebhookConfiguration",
                                                    "admissionregistration.k8s.io/v1",
                                                    "validatingwebhookconfigurations", .namespaced = false};
static const char DOMAIN[] = ".berth.internal";

static bool is_berths(const struct json *webhook)
{
    const char *name = json_string(json_get(webhook, "name"));
    return name && text_equal(strchr(name, '.'), DOMAIN);
}

bool ca_bundle_read(struct pass *pass, struct ca_bundle *bundle, struct error *error)
{
    *bundle = (struct ca_bundle){0};
    const char *name = pass->setup->certificates.webhook_configuration, *common = NULL;
    const struct json *configuration;
    if (!write_read_object(pass, &CONFIGURATION_KIND, name, &configuration, error))
        return false;
    if (!configuration)
        return error_set(error, "there is no %s %s", CONFIGURATION_KIND.name, name);
    JSON_FOR_EACH (webhook, json_get(configuration, "webhooks")) {
        const char *encoded = json_string(json_at(webhook, "clientConfig.caBundle"));
        if (is_berths(webhook))
            common = encoded && (!common || text_equal(common, encoded)) ? encoded : "";
    }
    if (!common)
        return error_set(error, "%s %s has no webhook named rollouts%s", CONFIGURATION_KIND.name, name,
                         DOMAIN);
    const char *text = base64_decode(pass->arena, common);
    *bundle = (struct ca_bundle){configuration, text ? text : ""};
    return true;
}

enum write_result ca_bundle_write(struct pass *pass, const struct ca_bundle *bundle, const char *text)
{
    const char *encoded = base64_encode(pass->arena, text);
    CLEANUP(buffer_free) struct buffer body = {0};
    struct writer writer = {.out = &body};
    write_array(&writer, NULL);
    const char *version = json_string(json_at(bundle->configuration, "metadata.resourceVersion"));
    WRITE_STRINGS(&writer, NULL, {"op", "add"}, {"path", "/metadata/resourceVersion"}, {"value", version});
    size_t index = 0;
    JSON_FOR_EACH (webhook, json_get(bundle->configuration, "webhooks")) {
        char path[64];
        snprintf(path, sizeof path, "/webhooks/%zu/clientConfig/caBundle", index++);
        if (is_berths(webhook))
            WRITE_STRINGS(&writer, NULL, {"op", "add"}, {"path", path}, {"value", encoded});
    }
    write_array_end(&writer);
    struct write write = {.action = "set-ca-bundle",
                          .reason =
                              *bundle->text ? "it differs from the Secret's authorities" : "it is empty",
                          .method = WRITE_JSON_PATCH,
                          .kind = &CONFIGURATION_KIND,
                          .name = pass->setup->certificates.webhook_configuration,
                          .body = &body,
                          .identity = "caBundle"};
    return write_send(pass, &write);
}
