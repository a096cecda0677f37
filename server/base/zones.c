#include "server/base/zones.h"

#include <dirent.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "server/base/environment.h"

enum { LONGEST_NAME = 64, LARGEST_FILE = 16 << 10 };

/* Without dots, no name can lead out of the folder. */
static bool is_zone_name(const char *name, size_t length)
{
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-";
    return length > 0 && length <= LONGEST_NAME && strspn(name, ALLOWED) >= length && name[0] != '/';
}

/* Respells the path's last part, which starts at `part`, as its folder has it. */
static void match_case(char *path, char *part)
{
    part[-1] = '\0';
    DIR *folder = opendir(path);
    part[-1] = '/';
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcasecmp(entry->d_name, part) == 0)
            memcpy(part, entry->d_name, strlen(part));
    if (folder)
        closedir(folder);
}

static FILE *open_in_any_case(char *path, size_t name_at)
{
    for (char *part = path + name_at, *end; access(path, F_OK) != 0 && *part; part = end + (*end != '\0')) {
        end = part + strcspn(part, "/");
        char separator = *end;
        *end = '\0';
        match_case(path, part);
        *end = separator;
    }
    return fopen(path, "rbe");
}

bool zone_load(struct arena *arena, const char *name, const struct zone **zone, struct error *error)
{
    name += strspn(name, " \t");
    size_t length = strlen(name);
    while (length > 0 && strchr(" \t\r\n", name[length - 1]))
        length--;
    *zone = NULL;
    if (length == 3 && strncasecmp(name, "UTC", length) == 0)
        return true;
    if (!is_zone_name(name, length))
        return error_set(error, "\"%.80s\" is no time zone: use an IANA name such as Europe/Berlin", name);

    const char *folder = environment_value("TZDIR");
    folder = folder ? folder : "/usr/share/zoneinfo";
    FILE *file =
        open_in_any_case(arena_printf(arena, "%s/%.*s", folder, (int)length, name), strlen(folder) + 1);
    unsigned char bytes[LARGEST_FILE];
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    if (file)
        fclose(file);
    *zone = zone_parse(arena, bytes, size);
    return *zone || error_set(error, "%s has no time zone \"%.*s\": use an IANA name such as Europe/Berlin",
                              folder, (int)length, name);
}

struct named_zone zone_look_up(struct arena *arena, const char *name)
{
    struct named_zone named = {0};
    struct error error;
    if (!zone_load(arena, name, &named.zone, &error))
        named.fault = arena_copy(arena, error.text);
    return named;
}
