#include "kube/pool.h"

#include "kube/timer.h"

#include <glib-unix.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_TURN = 64 };

/* The sockets sit behind one epoll descriptor, because each change to GLib's own poll set costs a turn of the loop. */
struct pool {
    CURLM *multi;
    struct pool_hooks hooks;
    int epoll;
    guint epoll_watch; /* 0 while answers gather. */
    struct timer *curl_timer, *news_timer, *gather_timer;
    struct list transfers, news;
    bool retired, delivering;
};

static void destroy_if_spent(struct pool *pool)
{
    if (!pool->retired || pool->delivering || pool->transfers.first)
        return;
    curl_multi_cleanup(pool->multi);
    g_clear_handle_id(&pool->epoll_watch, g_source_remove);
    close(pool->epoll);
    timer_free(pool->curl_timer);
    timer_free(pool->news_timer);
    timer_free(pool->gather_timer);
    g_free(pool);
}

void pool_add_news(struct transfer *transfer)
{
    if (transfer->pool && !list_has(&transfer->pool->news, &transfer->in_news))
        list_append(&transfer->pool->news, &transfer->in_news);
}

static void end_transfer(struct transfer *transfer, CURLcode result)
{
    curl_multi_remove_handle(transfer->pool->multi, transfer->easy);
    transfer->ended = true;
    transfer->result = result;
    pool_add_news(transfer);
}

static void act(struct pool *pool, curl_socket_t socket, int events)
{
    if (pool->hooks.may_send && !pool->hooks.may_send(pool->hooks.data)) {
        LIST_FOR_EACH (struct transfer, transfer, &pool->transfers, in_pool) {
            if (!transfer->ended)
                end_transfer(transfer, CURLE_ABORTED_BY_CALLBACK);
        }
    }
    int count;
    curl_multi_socket_action(pool->multi, socket, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        end_transfer((struct transfer *)transfer, message->data.result);
    }
}

static void deliver_news(void *data)
{
    struct pool *pool = data;
    pool->delivering = true;
    /* Only what is there now: news that a callback's own flush brings must not keep the loop from its other work. */
    uint32_t count = 0;
    for (const struct link *link = pool->news.first; link; link = link->next)
        count++;
    while (count-- && pool->news.first) {
        struct transfer *transfer = LIST_ITEM(pool->news.first, struct transfer, in_news);
        list_remove(&pool->news, &transfer->in_news);
        if (transfer->ended)
            pool_remove(transfer);
        pool->hooks.on_news(transfer);
    }
    pool->delivering = false;
    destroy_if_spent(pool);
}

static gboolean on_sockets_ready(gint epoll, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(epoll, events, EVENTS_PER_TURN, 0);
    for (int i = 0; i < count; i++) {
        uint32_t ready = events[i].events;
        act(data, events[i].data.fd,
            (ready & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                (ready & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    }
    deliver_news(data);
    return G_SOURCE_CONTINUE;
}

static void watch_sockets(void *data)
{
    struct pool *pool = data;
    pool->epoll_watch = g_unix_fd_add(pool->epoll, G_IO_IN, on_sockets_ready, pool);
}

static void end_gathering(void *data)
{
    const struct pool *pool = data;
    watch_sockets(data);
    on_sockets_ready(pool->epoll, G_IO_IN, data); /* At once, so that a new wait cannot come first. */
}

void pool_gather(struct pool *pool, int64_t duration_us)
{
    if (!pool)
        return;
    g_clear_handle_id(&pool->epoll_watch, g_source_remove);
    timer_hasten(pool->gather_timer, duration_us);
}

static void on_curl_timer(void *data)
{
    act(data, CURL_SOCKET_TIMEOUT, 0);
    deliver_news(data);
}

static int watch_socket(CURL *easy G_GNUC_UNUSED, curl_socket_t socket, int wanted, void *data,
                        void *socket_data G_GNUC_UNUSED)
{
    const struct pool *pool = data;
    struct epoll_event event = {
        .events = (wanted & CURL_POLL_IN ? EPOLLIN : 0) | (wanted & CURL_POLL_OUT ? EPOLLOUT : 0),
        .data.fd = socket,
    };
    if (wanted == CURL_POLL_REMOVE)
        epoll_ctl(pool->epoll, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(pool->epoll, EPOLL_CTL_ADD, socket, &event) < 0)
        epoll_ctl(pool->epoll, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int set_curl_timer(CURLM *multi G_GNUC_UNUSED, long timeout_ms, void *data)
{
    const struct pool *pool = data;
    if (timeout_ms < 0)
        timer_stop(pool->curl_timer);
    else
        timer_set(pool->curl_timer, timeout_ms * MILLISECOND_US);
    return 0;
}

struct pool *pool_create(long connections_max, const struct pool_hooks *hooks)
{
    struct pool *pool = g_new0(struct pool, 1);
    pool->hooks = *hooks;
    pool->multi = curl_multi_init();
    pool->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (!pool->multi || pool->epoll < 0)
        g_error("cannot set up connections: out of memory or of file descriptors");
    watch_sockets(pool);
    pool->gather_timer = timer_new(end_gathering, pool);
    pool->curl_timer = timer_new(on_curl_timer, pool);
    pool->news_timer = timer_new(deliver_news, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_MAX_HOST_CONNECTIONS, connections_max);
    return pool;
}

void pool_retire(struct pool *pool)
{
    if (!pool)
        return;
    pool->retired = true;
    destroy_if_spent(pool);
}

void pool_add(struct pool *pool, struct transfer *transfer)
{
    *transfer = (struct transfer){.easy = transfer->easy, .pool = pool};
    list_append(&pool->transfers, &transfer->in_pool);
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    if (curl_multi_add_handle(pool->multi, transfer->easy) != CURLM_OK)
        g_error("cannot start a request: out of memory");
}

void pool_remove(struct transfer *transfer)
{
    struct pool *pool = transfer->pool;
    if (!pool)
        return;
    if (!transfer->ended)
        curl_multi_remove_handle(pool->multi, transfer->easy);
    list_remove(&pool->transfers, &transfer->in_pool);
    list_remove(&pool->news, &transfer->in_news);
    transfer->pool = NULL;
    destroy_if_spent(pool);
}

void pool_flush(struct pool *pool)
{
    act(pool, CURL_SOCKET_TIMEOUT, 0);
    if (pool->news.first)
        timer_set(pool->news_timer, 0);
}
