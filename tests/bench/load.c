/*
 * Sends the reviews in a file, one a line, to a port on loopback. Each connection sends its next as soon as
 * it has an answer, until standard input ends and all were sent once. An answer with another verdict is
 * fatal.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/arena.h"
#include "server/base/clock.h"

enum { MOST_CONNECTIONS = 64, MOST_REQUESTS = 1 << 23, LARGEST_ANSWER = 1 << 16, TIMEOUT_SECONDS = 120 };

struct load {
    uint16_t port;
    SSL_CTX *tls;
    text_vector requests, verdicts;
    atomic_bool stopping;
    atomic_size_t begun;
    int64_t *latencies_us;
};

static SSL *connect_to(const struct load *load)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(load->port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int plain = socket(AF_INET, SOCK_STREAM, 0);
    if (plain < 0 || connect(plain, (struct sockaddr *)&address, sizeof address) != 0)
        err(1, "cannot connect");
    setsockopt(plain, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(plain, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){TIMEOUT_SECONDS, 0}, sizeof(struct timeval));
    SSL *connection = SSL_new(load->tls);
    if (!connection || !SSL_set_fd(connection, plain) || SSL_connect(connection) != 1)
        errx(1, "the TLS handshake failed");
    return connection;
}

static bool is_whole(const char *answer)
{
    static const char LENGTH[] = "Content-Length:", END[] = "\r\n\r\n";
    const char *length = strstr(answer, LENGTH), *end = strstr(answer, END);
    return length && end && strlen(end + strlen(END)) >= strtoul(length + strlen(LENGTH), NULL, 10);
}

static void exchange(const struct load *load, SSL *connection, const char *request)
{
    char answer[LARGEST_ANSWER];
    size_t length = 0, done;
    if (!SSL_write_ex(connection, request, strlen(request), &done))
        errx(1, "cannot send a review");
    do {
        if (!SSL_read_ex(connection, answer + length, sizeof answer - 1 - length, &done))
            errx(1, "the answer did not come");
        answer[length += done] = '\0';
    } while (!is_whole(answer));
    FOR_EACH (verdict, load->verdicts)
        if (strstr(answer, *verdict))
            return;
    errx(1, "an unexpected answer: %s", answer);
}

static void *keep_sending(void *context)
{
    struct load *load = context;
    SSL *connection = connect_to(load);
    while ((!load->stopping || load->begun < load->requests.count) &&
           load->begun < MOST_REQUESTS - MOST_CONNECTIONS) {
        size_t number = load->begun++;
        int64_t started_us = clock_monotonic_us();
        exchange(load, connection, load->requests.items[number % load->requests.count]);
        load->latencies_us[number] = clock_monotonic_us() - started_us;
    }
    close(SSL_get_fd(connection));
    SSL_free(connection);
    return NULL;
}

static text_vector read_requests(const char *path, struct arena *arena)
{
    text_vector requests = {0};
    FILE *file = fopen(path, "r");
    if (!file)
        err(2, "%s", path);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        APPEND(arena, requests,
               arena_printf(arena,
                            "POST /validate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                            "Content-Length: %zu\r\n\r\n%s",
                            strlen(line), line));
    free(line);
    fclose(file);
    return requests;
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    size_t connections = argc > 5 ? strtoul(argv[4], NULL, 10) : 0;
    if (connections < 1 || connections > MOST_CONNECTIONS)
        errx(2, "usage: bench_load PORT CA REVIEWS CONNECTIONS VERDICT...");
    CLEANUP(arena_free) struct arena arena = {0};
    struct load load = {.port = (uint16_t)strtoul(argv[1], NULL, 10),
                        .tls = SSL_CTX_new(TLS_client_method()),
                        .requests = read_requests(argv[3], &arena),
                        .latencies_us = arena_try_alloc(&arena, MOST_REQUESTS * sizeof(int64_t))};
    if (!load.requests.count || !load.latencies_us || !load.tls ||
        !SSL_CTX_load_verify_file(load.tls, argv[2]))
        errx(2, "there are no reviews, no memory or no CA");
    SSL_CTX_set_verify(load.tls, SSL_VERIFY_PEER, NULL);
    for (int i = 5; i < argc; i++)
        APPEND(&arena, load.verdicts, arena_printf(&arena, "\"verdict\":\"%s\"", argv[i]));

    pthread_t threads[MOST_CONNECTIONS];
    for (size_t i = 0; i < connections; i++)
        if (pthread_create(&threads[i], NULL, keep_sending, &load) != 0)
            errx(1, "cannot start a thread");
    puts("started");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    load.stopping = true;
    for (size_t i = 0; i < connections; i++)
        pthread_join(threads[i], NULL);

    size_t count = load.begun;
    qsort(load.latencies_us, count, sizeof *load.latencies_us, ascending);
    printf("{\"requests\":%zu,\"p99Us\":%" PRId64 "}\n", count, load.latencies_us[count * 99 / 100]);
    SSL_CTX_free(load.tls);
    return 0;
}
