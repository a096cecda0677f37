#include "server/cli/helm_flags.h"

#include "server/base/environment.h"

static bool agree(const struct arguments *arguments, enum flag flag, const char **setting,
                  const char *variable, struct error *error)
{
    const char *own = flag_text(arguments, flag);
    if (own && *setting && !text_equal(own, *setting))
        return error_set(error, "--%s is \"%s\", but Helm's arguments say \"%s\"", FLAGS[flag].name, own,
                         *setting);
    if (!*setting)
        *setting = own || !variable ? own : environment_value(variable);
    return true;
}

bool helm_command_read(struct arena *arena, const struct arguments *arguments, struct helm_arguments *helm,
                       struct error *error)
{
    if (!helm_arguments_parse(arena, text_list_of(arguments->rest), helm, error))
        return false;
    if (!flag_given(arguments, FLAG_SNAPSHOT) &&
        (helm->api_server || environment_value("HELM_KUBEAPISERVER")))
        return error_set(error, "--kube-apiserver and HELM_KUBEAPISERVER would have Helm and Berth read "
                                "different clusters: name the server in a kubeconfig");
    return agree(arguments, FLAG_NAMESPACE, &helm->ns, "HELM_NAMESPACE", error) &&
           agree(arguments, FLAG_CONTEXT, &helm->context, "HELM_KUBECONTEXT", error) &&
           agree(arguments, FLAG_KUBECONFIG, &helm->kubeconfig, NULL, error);
}
