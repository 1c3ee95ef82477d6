#include "model/reason.h"

#include "base/hash.h"

#include <string.h>

static const struct {
    const char *name;
    bool lacks_nodes;
} causes[CAUSE_COUNT] = {
    [CAUSE_NONE] = {""},
    [CAUSE_NO_GROUP] = {"PodGroupNotFound"},
    [CAUSE_TOO_FEW_PODS] = {"NotEnoughTasks"},
    [CAUSE_INVALID] = {"InvalidObject"},
    [CAUSE_UNSUPPORTED] = {"UnsupportedRule"},
    [CAUSE_QUEUE_UNAVAILABLE] = {"QueueUnavailable"},
    [CAUSE_QUEUE_RULE] = {"QueueRule"},
    [CAUSE_QUEUE_LIMIT] = {"QueueLimit"},
    [CAUSE_MAX_RUNNING] = {"QueueMaxRunning"},
    [CAUSE_BEHIND_HOLD] = {"BehindHold", .lacks_nodes = true},
    [CAUSE_RESERVED] = {"Reserved", .lacks_nodes = true},
    [CAUSE_NO_ROOM] = {"NotEnoughResources", .lacks_nodes = true},
    [CAUSE_NEVER_FITS] = {"NeverFits", .lacks_nodes = true},
    [CAUSE_FRAGMENTED] = {"Fragmented", .lacks_nodes = true},
    [CAUSE_NO_DOMAIN] = {"NoDomainLargeEnough", .lacks_nodes = true},
    [CAUSE_VOLUME] = {"VolumeNotReady"},
    [CAUSE_NEEDS_NODES] = {"Unschedulable", .lacks_nodes = true},
    [CAUSE_DEVICE] = {"ResourceClaimNotReady"},
    [CAUSE_SEARCH_GAVE_UP] = {"SearchGaveUp", .lacks_nodes = true},
    [CAUSE_PREEMPTING] = {"Preempting"},
    [CAUSE_BACKING_OFF] = {"BackingOff"},
    [CAUSE_EVICTED] = {"Evicted"},
    [CAUSE_BROKEN] = {"BrokenGang", .lacks_nodes = true},
};

bool reason_set(struct reason *reason, enum cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments); /* The old message may be one of the arguments. */
    va_end(arguments);
    g_free(reason->message);
    *reason = (struct reason){cause, message};
    return false;
}

void reason_copy(struct reason *reason, const struct reason *from)
{
    char *message = g_strdup(from->message);
    g_free(reason->message);
    *reason = (struct reason){from->cause, message};
}

void reason_clear(struct reason *reason)
{
    g_free(reason->message);
    *reason = (struct reason){0};
}

bool reason_set_max_running(struct reason *reason, const char *queue, int32_t max_running)
{
    return reason_set(reason, CAUSE_MAX_RUNNING, "queue %s may run only %d gang%s at once (its max-running)", queue,
                      max_running, max_running == 1 ? "" : "s");
}

void reason_append_limit(GString *text, const char *queue, const char *pool)
{
    if (pool)
        g_string_append_printf(text, "in pool %s, queue %s has a limit of ", pool, queue);
    else
        g_string_append_printf(text, "queue %s has a capability of ", queue);
}

const char *cause_name(enum cause cause)
{
    return causes[cause].name;
}

bool cause_lacks_nodes(enum cause cause)
{
    return causes[cause].lacks_nodes;
}

const char *cause_pod_reason(enum cause cause)
{
    return cause_lacks_nodes(cause) ? "Unschedulable" : cause_name(cause);
}

/* A word that begins with a digit is a figure, unless it is the name of a gang or follows one of these. */
static bool is_figure(const char *word, const char *previous)
{
    static const char *const kinds[] = {"pod",    "group", "workload", "task",      "subgroup",    "queue", "claim",
                                        "volume", "class", "pool",     "namespace", "Reservation", NULL};
    return g_ascii_isdigit(word[*word == '(']) && !strchr(word, '/') && !g_strv_contains(kinds, previous);
}

void reason_cut_forecast(char *message)
{
    char *last = g_strrstr(message, "; ");
    if (last && strstr(last, EXPECTED_START))
        *last = 0;
}

uint64_t reason_digest(const char *reason, const char *message)
{
    g_autoptr(GString) words = g_string_new(reason);
    g_autofree char *copy = g_strdup(message ? message : "");
    reason_cut_forecast(copy);
    const char *previous = "";
    for (char *rest = copy, *word; (word = strsep(&rest, " ")); previous = word)
        if (!is_figure(word, previous))
            g_string_append(g_string_append_c(words, ' '), word);
        else if (strchr(":;,", word[strlen(word) - 1]))
            g_string_append_c(words, word[strlen(word) - 1]);
    g_string_replace(words, "no room", "room for", 0); /* That too is a number. */
    return hash_bytes(words->str, words->len) | 1;
}

bool reasons_say_the_same(const struct reason *a, const struct reason *b)
{
    return a->cause == b->cause && reason_digest("", a->message) == reason_digest("", b->message);
}
