/* The stored text is "v1", and then words of a letter and 16 hexadecimal digits:
 *   u  the group's uid, so that a copy of the group has no credit
 *   g  the gang within the group that the following words are about
 *   c  a controller of the run
 *   t  the task of the following successes
 *   s  the ticket of a pod that has succeeded in this run
 *   x  the ticket of one that did so in an earlier run */
#include "model/credit.h"

#include "base/containers.h"
#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

#define VERSION "v1"

enum {
    WORD_BYTES = 18,
    UID_BITS = 16,
    SPARE_SUCCESSES = 256, /* Kept beyond the quorum, only to know a rerun by. */
    CONTROLLERS_MAX = 1024,
    RUNS_MAX = 1024, /* Beyond this, the oldest of those that have no pod left is forgotten. */
};

struct entry {
    uint64_t digest, task;
};

struct run {
    uint64_t part;
    GArray *controllers, *successes, *spent; /* struct entry, by digest */
    bool has_gang;
};

struct credit {
    GPtrArray *runs; /* Oldest first. */
    bool compared;   /* With what the group stores, since either last changed. */
};

static uint64_t digest_of(symbol name)
{
    return name ? hash_stable(symbol_text(name)) : 0;
}

/* The high bits stand for the pod's index, or its name if it has none, and the low bits for its uid. */
static uint64_t ticket_of(const struct pod_spec *pod)
{
    g_autofree char *index = pod->completion_index
                                 ? g_strjoin("/", symbol_text(pod->controller), symbol_text(pod->task),
                                             symbol_text(pod->completion_index), NULL)
                                 : NULL;
    return hash_stable(index ? index : pod->meta.name) << UID_BITS | (uint16_t)hash_stable(pod->meta.uid);
}

static struct entry *entry_at(const GArray *entries, guint index)
{
    return &g_array_index(entries, struct entry, index);
}

static guint lower_bound(const GArray *entries, uint64_t digest)
{
    guint low = 0;
    for (guint high = entries->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (entry_at(entries, middle)->digest < digest)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has(const GArray *entries, uint64_t digest)
{
    guint index = lower_bound(entries, digest);
    return index < entries->len && entry_at(entries, index)->digest == digest;
}

static bool add(GArray *entries, uint64_t digest, uint64_t task)
{
    if (has(entries, digest))
        return false;
    g_array_insert_vals(entries, lower_bound(entries, digest), &(struct entry){digest, task}, 1);
    return true;
}

static bool has_namesake(const struct run *run, uint64_t ticket)
{
    guint index = lower_bound(run->successes, ticket >> UID_BITS << UID_BITS);
    return index < run->successes->len && entry_at(run->successes, index)->digest >> UID_BITS == ticket >> UID_BITS;
}

static void free_run(gpointer data)
{
    struct run *run = data;
    g_array_unref(run->controllers);
    g_array_unref(run->successes);
    g_array_unref(run->spent);
    g_free(run);
}

static bool is_worth_storing(const struct run *run)
{
    return run->successes->len || run->spent->len;
}

static struct run *obtain_run(struct credit *credit, uint64_t part)
{
    struct run *idle = NULL;
    ARRAY_FOR_EACH (struct run, run, credit->runs) {
        if (run->part == part)
            return run;
        idle = idle || run->has_gang ? idle : run;
    }
    if (idle && credit->runs->len >= RUNS_MAX)
        g_ptr_array_remove(credit->runs, idle);
    struct run *run = g_new(struct run, 1);
    *run =
        (struct run){part, g_array_new(false, false, sizeof(struct entry)),
                     g_array_new(false, false, sizeof(struct entry)), g_array_new(false, false, sizeof(struct entry))};
    g_ptr_array_add(credit->runs, run);
    return run;
}

/* NULL if there is none, or it is of a later release. */
static const char *stored_text(const struct group_spec *group)
{
    return group->stored_credit && g_str_has_prefix(group->stored_credit, VERSION " ") ? group->stored_credit : NULL;
}

/* Stops at the first word that makes no sense. */
static void read_stored(struct credit *credit, const struct group_spec *group)
{
    const char *word = stored_text(group) + strlen(VERSION);
    struct run *run = NULL;
    uint64_t task = 0;
    for (int count = 0; count < CREDIT_WORDS_MAX && word[0] == ' ' && word[1]; count++, word += WORD_BYTES) {
        if (strspn(word + 2, "0123456789abcdef") != WORD_BYTES - 2)
            return;
        uint64_t digest = g_ascii_strtoull(word + 2, NULL, 16);
        char letter = word[1];
        if (count == 0 && letter == 'u' && digest == hash_stable(group->meta.uid))
            continue;
        if (count > 0 && letter == 'g')
            run = obtain_run(credit, digest);
        else if (!run || !strchr("tcsx", letter))
            return;
        else if (letter != 't')
            add(letter == 'c' ? run->controllers : letter == 's' ? run->successes : run->spent, digest, task);
        if (letter == 'g' || letter == 't')
            task = letter == 't' ? digest : 0;
    }
}

static void write_word(GString *text, char letter, uint64_t digest)
{
    if (text->len / WORD_BYTES < CREDIT_WORDS_MAX)
        g_string_append_printf(text, " %c%016" PRIx64, letter, digest);
}

static void write_entries(GString *text, char letter, const GArray *entries)
{
    for (guint i = 0; i < entries->len; i++)
        write_word(text, letter, entry_at(entries, i)->digest);
}

static int compare_tasks(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct entry *)a)->task, ((const struct entry *)b)->task);
}

static void write_run(GString *text, const struct run *run)
{
    write_word(text, 'g', run->part);
    write_entries(text, 'c', run->controllers);
    g_autoptr(GArray) successes = g_array_copy(run->successes);
    g_array_sort(successes, compare_tasks);
    uint64_t task = 0;
    for (guint i = 0; i < successes->len; i++) {
        const struct entry *success = entry_at(successes, i);
        if (success->task != task)
            write_word(text, 't', task = success->task);
        write_word(text, 's', success->digest);
    }
    write_entries(text, 'x', run->spent);
}

/* The gangs that have pods go first, in case there is no room for all. */
static char *write_credit(const struct credit *credit, const struct group_spec *group)
{
    bool is_empty = true;
    ARRAY_FOR_EACH (struct run, run, credit->runs)
        is_empty &= !is_worth_storing(run);
    if (is_empty)
        return NULL;
    GString *text = g_string_new(VERSION);
    write_word(text, 'u', hash_stable(group->meta.uid));
    for (int idle = 0; idle < 2; idle++)
        ARRAY_FOR_EACH (struct run, run, credit->runs)
            if (run->has_gang != idle && is_worth_storing(run))
                write_run(text, run);
    return g_string_free(text, false);
}

static struct gang *whole_of(struct gang *gang)
{
    return gang->whole ? gang->whole : gang;
}

static void attach_run(struct gang *gang)
{
    struct gang *whole = whole_of(gang);
    if (!whole->credit) {
        whole->credit = g_new(struct credit, 1);
        *whole->credit = (struct credit){g_ptr_array_new_with_free_func(free_run)};
        if (stored_text(gang->spec))
            read_stored(whole->credit, gang->spec);
    }
    g_autofree char *part = g_strconcat(symbol_text(gang->part), "/", symbol_text(gang->replica), NULL);
    gang->run = obtain_run(whole->credit, hash_stable(part));
    gang->run->has_gang = true;
}

static bool begins_another_run(const struct run *run, const struct pod *pod)
{
    if (pod_has_finished(pod) || pod->spec->meta.terminating)
        return false;
    if (!has(run->controllers, digest_of(pod->spec->controller)))
        return true;
    /* What is stored may know of a success before the watch of pods does. */
    uint64_t ticket = ticket_of(pod->spec);
    return has_namesake(run, ticket) && !(pod->spec->node && has(run->successes, ticket));
}

static bool has_ended(const struct gang *gang)
{
    const struct run *run = gang->run;
    if (!run->successes->len)
        return false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (begins_another_run(run, pod))
            return true;
    /* With no controller to tell runs apart by, one that has succeeded whole ends with its last pod. */
    return !gang->members.first && run->successes->len >= gang_quorum(gang) && run->controllers->len == 1 &&
           has(run->controllers, 0);
}

static bool end_if_over(struct gang *gang)
{
    struct run *run = gang->run;
    if (!has_ended(gang))
        return false;
    g_array_set_size(run->controllers, 0);
    g_array_set_size(run->successes, 0);
    g_array_set_size(run->spent, 0);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        pod->spent = pod_has_succeeded(pod);
        if (pod->spent)
            add(run->spent, ticket_of(pod->spec), 0);
    }
    return true;
}

static bool note_spent(struct gang *gang)
{
    GArray *spent = gang->run->spent;
    if (!spent->len)
        return false;
    bool has_any = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        pod->spent = pod_has_succeeded(pod) && (pod->spent || has(spent, ticket_of(pod->spec)));
        has_any |= pod->spent;
    }
    if (!has_any)
        g_array_set_size(spent, 0);
    return !has_any;
}

/* The run's controllers are those that have had a pod bound by its first success. */
static void note_controllers(struct gang *gang)
{
    GArray *controllers = gang->run->controllers;
    const struct pod *last = NULL;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (pod->spent || (!pod_is_bound(pod) && !pod_has_succeeded(pod)) || controllers->len >= CONTROLLERS_MAX ||
            (last && last->spec->controller == pod->spec->controller))
            continue;
        add(controllers, digest_of(pod->spec->controller), 0);
        last = pod;
    }
}

static bool has_room_for(const struct gang *gang, const struct pod *pod)
{
    if (credit_total(gang) < gang_quorum(gang) + SPARE_SUCCESSES)
        return true;
    SLICE_FOR_EACH (minimum, gang->spec->min_tasks)
        if (minimum->task == pod->spec->task)
            return credit_of_task(gang, minimum->task) < minimum->count;
    return false;
}

static bool note_successes(struct gang *gang)
{
    bool changed = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod_has_credit(pod) || pod->entered)
            continue;
        pod->entered = true;
        uint64_t ticket = ticket_of(pod->spec);
        if (has_room_for(gang, pod) && !has_namesake(gang->run, ticket))
            changed |= add(gang->run->successes, ticket, digest_of(pod->spec->task));
    }
    return changed;
}

void credit_update(struct gang *gang)
{
    if (!credit_is_kept(gang) || (!gang->run && !gang->members.first))
        return;
    if (!gang->run)
        attach_run(gang);
    bool changed = note_spent(gang);
    changed |= end_if_over(gang);
    if (!gang->run->successes->len)
        note_controllers(gang);
    if (note_successes(gang)) {
        end_if_over(gang);
        changed = true;
    }
    whole_of(gang)->credit->compared &= !changed;
}

bool credit_is_kept(const struct gang *gang)
{
    return gang->spec && (gang_quorum(gang) > 1 || gang->spec->min_tasks.count);
}

uint32_t credit_total(const struct gang *gang)
{
    return gang->run ? gang->run->successes->len : 0;
}

uint32_t credit_of_task(const struct gang *gang, symbol task)
{
    uint64_t digest = digest_of(task);
    uint32_t count = 0;
    for (guint i = 0; i < credit_total(gang); i++)
        count += entry_at(gang->run->successes, i)->task == digest;
    return count;
}

bool credit_take_unstored(struct gang *gang, char **text)
{
    struct credit *credit = whole_of(gang)->credit;
    if (!credit || credit->compared)
        return false;
    credit->compared = true;
    *text = write_credit(credit, gang->spec);
    if (g_strcmp0(*text, stored_text(gang->spec)) != 0)
        return true;
    g_clear_pointer(text, g_free);
    return false;
}

void credit_note_group(struct gang *gang)
{
    if (!gang->spec)
        credit_release(gang);
    else if (gang->credit)
        gang->credit->compared = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        pod->entered = false; /* A larger quorum has room for more. */
        pod->spent &= gang->spec != NULL;
    }
}

void credit_release(struct gang *gang)
{
    struct run *run = g_steal_pointer(&gang->run);
    if (run && gang->whole) {
        run->has_gang = false;
        if (!is_worth_storing(run))
            g_ptr_array_remove(gang->whole->credit->runs, run);
    }
    if (!gang->credit)
        return;
    LIST_FOR_EACH (struct gang, part, &gang->parts, part_link)
        part->run = NULL;
    g_ptr_array_unref(gang->credit->runs);
    g_clear_pointer(&gang->credit, g_free);
}
