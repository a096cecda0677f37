#include "server/base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/base/buffer.h"

/* Gives 0 or an errno value. */
static int spawn(char *const *words, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void drain(int descriptor, struct buffer *output)
{
    char bytes[16384];
    for (ssize_t length; !output->failed && (length = read(descriptor, bytes, sizeof bytes)) != 0;) {
        if (length > 0)
            buffer_append(output, bytes, (size_t)length);
        else if (errno != EINTR)
            output->failed = true;
    }
}

static bool succeeded(const char *program, pid_t child, struct error *error)
{
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return error_set(error, "cannot wait for %s: %s", program, strerror(errno));
    if (WIFSIGNALED(status))
        return error_set(error, "%s was ended by signal %d", program, WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           error_set(error, "%s exited with status %d", program, WEXITSTATUS(status));
}

const char *program_run(struct arena *arena, const char *program, text_list arguments, struct error *error)
{
    const char **words = NEW_ARRAY(arena, const char *, arguments.count + 2);
    words[0] = program;
    for (size_t i = 0; i < arguments.count; i++)
        words[i + 1] = arguments.items[i];

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_set(error, "cannot run %s: %s", program, strerror(errno));
        return NULL;
    }
    pid_t child = 0;
    int failure = spawn((char *const *)words, ends[1], &child);
    close(ends[1]);
    CLEANUP(buffer_free) struct buffer output = {0};
    drain(ends[0], &output);
    close(ends[0]);

    if (failure) {
        error_set(error, "cannot run %s: %s", program, strerror(failure));
        return NULL;
    }
    bool good = succeeded(program, child, error);
    if (output.failed)
        good = error_set(error, "cannot read all that %s printed", program);
    return good ? arena_text(arena, buffer_text(&output), output.length) : NULL;
}
