#include "server/http/cert_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/http/pem_file.h"
#include "server/http/tls.h"

/* The CA's key is not kept, so nothing can renew these. */
#define LIFETIME_MS (3650 * DAY_MS)

static const char CERTIFICATE[] = CERT_DIR_CERTIFICATE, KEY[] = CERT_DIR_KEY, CA[] = "ca.crt";

static bool exists(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

static bool read_pem(int folder, const char *name, char **text, struct error *error)
{
    if (!exists(folder, name))
        return error_set(
            error, "%s is missing: supply both %s and %s, or empty the folder to have them made at the start",
            name, CERTIFICATE, KEY);
    return pem_file_read(folder, name, text, error);
}

static bool write_pem(int folder, const char *name, const char *text, mode_t mode, struct error *error)
{
    char temporary[32];
    snprintf(temporary, sizeof temporary, ".%s.new", name);
    unlinkat(folder, temporary, 0);
    CLEANUP(close_descriptor)
    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0 && dprintf(file, "%s", text) >= 0 && fsync(file) == 0 &&
        renameat(folder, temporary, folder, name) == 0)
        return true;
    error_set(error, "cannot write %s: %s", name, strerror(errno));
    unlinkat(folder, temporary, 0);
    return false;
}

static bool issue(const struct address *listen, struct pem_pair *ca, struct pem_pair *pair,
                  struct error *error)
{
    char machine[256] = "localhost";
    gethostname(machine, sizeof machine - 1);
    const char *hosts[] = {"localhost", "127.0.0.1", "::1",
                           address_is_wildcard(listen) ? machine : listen->host};
    bool repeated = text_listed((text_list){hosts, COUNT_OF(hosts) - 1}, hosts[COUNT_OF(hosts) - 1]);

    int64_t now_ms = clock_now_ms();
    struct validity validity = {now_ms - HOUR_MS, now_ms + LIFETIME_MS};
    const char *failure = certs_issue_ca(validity, ca);
    if (!failure)
        failure = certs_issue_serving(ca, hosts, COUNT_OF(hosts) - repeated, validity, pair);
    return !failure ||
           error_set(error, "cannot make a certificate for %s: %s", hosts[COUNT_OF(hosts) - 1], failure);
}

static bool fill(int folder, const struct address *listen, struct error *error)
{
    CLEANUP(pem_pair_free) struct pem_pair ca = {0}, pair = {0};
    if (!issue(listen, &ca, &pair, error))
        return false;
    if (write_pem(folder, CA, ca.certificate, 0644, error) && write_pem(folder, KEY, pair.key, 0600, error) &&
        write_pem(folder, CERTIFICATE, pair.certificate, 0644, error)) {
        log_write(LOG_INFO, "made %s, %s and %s", CERTIFICATE, KEY, CA);
        return true;
    }
    /* A partial folder would stop the next start too. */
    unlinkat(folder, CA, 0);
    unlinkat(folder, KEY, 0);
    return false;
}

static int open_folder(const char *path, struct error *error)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        error_set(error, "%s: cannot open the folder: %s", path, strerror(errno));
    return folder;
}

bool cert_dir_fill(const char *path, const struct address *listen, struct error *error)
{
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return error_set(error, "%s: cannot make the folder: %s", path, strerror(errno));
    CLEANUP(close_descriptor) int folder = open_folder(path, error);
    if (folder < 0)
        return false;
    /* Servers that share an empty folder must end up with one pair. Not every file system can lock. */
    flock(folder, LOCK_EX);
    return exists(folder, CERTIFICATE) || exists(folder, KEY) || exists(folder, CA) ||
           fill(folder, listen, error) || error_prefix(error, "%s", path);
}

bool cert_dir_read(const char *path, struct pem_pair *pair, struct validity *validity, struct error *error)
{
    CLEANUP(close_descriptor) int folder = open_folder(path, error);
    if (folder < 0)
        return false;
    if (!read_pem(folder, CERTIFICATE, &pair->certificate, error) ||
        !read_pem(folder, KEY, &pair->key, error))
        return error_prefix(error, "%s", path);
    const char *failure = certs_inspect(pair, validity);
    return !failure || error_set(error, "%s: %s and %s: %s", path, CERTIFICATE, KEY, failure);
}

bool cert_dir_serve_unsaved(const struct address *listen, struct error *error)
{
    CLEANUP(pem_pair_free) struct pem_pair ca = {0}, pair = {0};
    return issue(listen, &ca, &pair, error) && tls_use_pair(&pair, error);
}
