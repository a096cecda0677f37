#include "server/kube/account.h"

#include <stdio.h>

static void read_account(const struct json *user, struct account *account)
{
    const char *name = json_get_string(user, "username"), *uid = json_get_string(user, "uid");
    if (!name || !uid || sscanf(uid, "%63s", account->uid) != 1 ||
        sscanf(name, "system:serviceaccount:%63[^:]:%253s", account->ns, account->name) != 2)
        *account = (struct account){0};
}

/* Every user may ask this by default. Where it is refused, the account stays empty. */
static bool ask(struct lease_call *call, struct account *account, struct error *error)
{
    struct kube_request request = {.method = "POST",
                                   .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                                   .body = "{}",
                                   .timeout_ms = max64(call->timeout_ms, 1),
                                   .cancel = call->cancel};
    int status;
    const struct json *answer = kube_call_json(call->kube, &request, call->arena, &status, error);
    read_account(json_at(answer, "status.userInfo"), account);
    return answer || status == KUBE_FORBIDDEN || status == KUBE_NOT_FOUND;
}

bool account_find(struct lease_call *call, bool afresh, struct account *account, struct error *error)
{
    struct account_memory *memory = kube_account_memory(call->kube);
    pthread_mutex_lock(&memory->lock);
    bool known = memory->known;
    *account = memory->account;
    pthread_mutex_unlock(&memory->lock);
    if (known && !afresh)
        return true;
    if (!ask(call, account, error))
        return false;
    pthread_mutex_lock(&memory->lock);
    memory->known = true;
    memory->account = *account;
    pthread_mutex_unlock(&memory->lock);
    return true;
}
