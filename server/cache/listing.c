#include "server/cache/listing.h"

enum { LIST_ATTEMPTS = 3 };

/*
 * The server checks permissions first, so it answers 403 even for an API that it lacks. Discovery needs
 * no permission.
 */
static bool api_is_absent(const struct collection *collection)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    CLEANUP(kube_response_free) struct kube_response response = {0};
    struct error ignored;
    buffer_printf(&path, "/apis/%s", collection->kind->api_version);
    struct kube_request request = {.path = buffer_text(&path), .cancel = collection->cancel};
    return !path.failed && !kube_call(collection->kube, &request, &response, &ignored) &&
           response.status == KUBE_NOT_FOUND;
}

enum list_result list_kind(struct collection *collection, struct error *error)
{
    if (kube_list(collection, error))
        return LISTED;
    int status = collection->status;
    /* Most verdicts need none of the later kinds, so one that this server lacks must not hold them all up. */
    if (collection->kind->added_later && !collection->kind->optional && status == KUBE_NOT_FOUND)
        return LISTING_UNREADABLE;
    if (!collection->kind->optional)
        return status == KUBE_FORBIDDEN ? LISTING_UNREADABLE : LISTING_FAILED;
    if (status == KUBE_NOT_FOUND || (status == KUBE_FORBIDDEN && api_is_absent(collection)))
        return LISTING_ABSENT;
    return status == KUBE_FORBIDDEN || status == KUBE_TOO_MANY_REQUESTS || status >= KUBE_SERVER_ERROR
               ? LISTING_UNREADABLE
               : LISTING_FAILED;
}

bool listing_starts_again(enum list_result listing, const struct collection *collection, int *attempts)
{
    return listing == LISTING_FAILED && collection->status == KUBE_GONE && ++*attempts < LIST_ATTEMPTS;
}
