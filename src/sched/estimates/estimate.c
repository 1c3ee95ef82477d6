#include "sched/estimates/estimate.h"

#include "base/hash.h"
#include "sched/estimates/histories.h"
#include "sched/estimates/job_name.h"

#define FIRST_GUESS_MS HOUR_MS /* With nothing to go by. */
#define LEAST_GUESS_MS (10 * SECOND_MS)

struct estimates {
    const struct cluster *cluster;
    const struct policy *policy;
    struct histories *histories;
    symbol user_label; /* Retained. */
};

struct estimates *estimates_create(const struct cluster *cluster, const struct policy *policy)
{
    struct estimates estimates = {cluster, policy, histories_create(), symbol_intern(USER_LABEL)};
    return g_memdup2(&estimates, sizeof estimates);
}

void estimates_destroy(struct estimates *estimates)
{
    histories_destroy(estimates->histories);
    symbol_release(estimates->user_label);
    g_free(estimates);
}

/* Like hash_fold, but the same in every process. */
static uint64_t combine(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return (digest ^ digest >> 32) + 1;
}

static uint64_t digest_requests(amounts requests)
{
    uint64_t digest = 0;
    SLICE_FOR_EACH (amount, requests)
        digest += combine(hash_stable(symbol_text(amount->name)), amount->value);
    return digest;
}

/* By a member that does not depend on the order in which they came. */
static void find_kinds(const struct estimates *estimates, const struct gang *gang, struct estimate_entry *entry)
{
    const struct pod *first = NULL;
    entry->described_members = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        first = first && object_compare_names(&first->spec->meta, &pod->spec->meta) < 0 ? first : pod;
        entry->described_members++;
    }
    if (!first)
        return;
    const struct pod_spec *spec = first->spec;
    g_autoptr(GString) stem = g_string_new(NULL);
    job_name_append_stem(stem, spec->owner.name ? symbol_text(spec->owner.name) : gang->key.name);
    uint64_t owner = combine(hash_stable(symbol_text(gang->key.namespace)), pod_runtime_ms(first));
    const struct label *user = labels_find(spec->labels, estimates->user_label);
    owner = combine(owner, hash_stable(user ? symbol_text(user->value) : ""));
    uint64_t named = combine(owner, hash_stable(stem->str));
    uint64_t size = combine(digest_requests(spec->shape->requests), gang_quorum(gang));
    entry->kinds[0] = combine(named, size);
    entry->kinds[1] = named;
    entry->kinds[2] = combine(owner, size);
    entry->kinds[3] = owner;
}

void estimates_note_departure(const struct estimates *estimates, const struct pod *pod)
{
    struct estimate_entry *entry = pod->gang ? pod->gang->estimate : NULL;
    if (!entry)
        return;
    if (!entry->kinds[0])
        find_kinds(estimates, pod->gang, entry);
    entry->began_ms = entry->began_ms ? MIN(entry->began_ms, pod->placed_ms) : pod->placed_ms;
    entry->ended_ms = estimates->cluster->now_ms;
    /* Only the last to leave counts, since a gang can lose a member and run on. */
    entry->was_cut_short = pod->evicted_ms || pod->spec->disruption || !pod_is_bound(pod) || pod->spec->is_service;
}

static bool was_cut_short(const struct pod *pod)
{
    return pod->spec->rejected || (pod->cut_short && pod->spec->disruption);
}

void estimates_note_gang(struct estimates *estimates, const struct gang *gang)
{
    struct estimate_entry *entry = gang->estimate;
    if (entry->began_ms && !gang->charged) {
        bool is_telling = !entry->was_cut_short && !gang->disruption && !gang_find_member(gang, was_cut_short);
        for (int i = 0; i < KINDS_PER_GANG && is_telling; i++)
            histories_add(estimates->histories, entry->kinds[i], entry->ended_ms - entry->began_ms);
        *entry = (struct estimate_entry){0};
    }
    if (!entry->kinds[0] || entry->described_members < gang_quorum(gang))
        find_kinds(estimates, gang, entry);
}

void estimates_save(const struct estimates *estimates, struct usage_record *record)
{
    histories_save(estimates->histories, record->runs);
}

void estimates_restore(struct estimates *estimates, const struct usage_record *record)
{
    histories_restore(estimates->histories, record->runs);
}

/* The longest of the last runs of the most telling kind in which one got past that age, or 0. */
static int64_t recall_ms(const struct estimates *estimates, const struct gang *gang, int64_t age_ms)
{
    for (int i = 0; gang && gang->estimate && gang->estimate->kinds[0] && i < KINDS_PER_GANG; i++) {
        int64_t longest_ms = histories_longest_of_ms(estimates->histories, gang->estimate->kinds[i]);
        if (longest_ms > age_ms)
            return longest_ms;
    }
    return 0;
}

/* To 45 minutes, an hour, 90 minutes, two hours, three, and so on in both directions. */
static int64_t round_up_ms(int64_t run_ms)
{
    int64_t step_ms = HOUR_MS;
    while (step_ms / 2 >= MAX(run_ms, LEAST_GUESS_MS))
        step_ms /= 2;
    while (step_ms < run_ms)
        step_ms *= 2;
    return step_ms / 4 * 3 >= run_ms ? step_ms / 4 * 3 : step_ms;
}

static bool is_waiting_service(const struct pod *pod)
{
    return pod->spec->is_service && pod_is_waiting(pod);
}

void estimates_describe(const struct estimates *estimates, const struct gang *gang, struct request *request)
{
    if (estimates->policy->guessing == GUESSING_OFF || gang_find_member(gang, is_waiting_service))
        return;
    int64_t recalled_ms = recall_ms(estimates, gang, 0);
    if (recalled_ms)
        request->guess_ms = MIN(round_up_ms(recalled_ms), request->runtime_ms);
    else if (request->runtime_ms == NEVER)
        request->guess_ms = FIRST_GUESS_MS;
    request->is.guess_is_learned = recalled_ms;
}

int64_t estimates_longest_run_ms(const struct estimates *estimates)
{
    int64_t longest_ms = histories_longest_ms(estimates->histories);
    return longest_ms ? round_up_ms(longest_ms) : 0;
}

int64_t estimate_declared_end_ms(const struct estimates *estimates, const struct pod *pod)
{
    int64_t now_ms = estimates->cluster->now_ms;
    if (pod->ends_ms > now_ms) /* The usual case, which is spared a look at the spec. */
        return pod->ends_ms;
    const struct policy *policy = estimates->policy;
    int64_t patience_ms = pod_is_leaving(pod) ? policy->victim_timeout_ms : policy->hold_patience_ms;
    return saturating_add(pod->ends_ms, patience_ms) > now_ms ? pod->ends_ms : NEVER;
}

/* The guess doubles whenever two thirds of it have passed. Most clusters have a limit, written or not, so it stops once
 * at the longest run that anyone has had. One short run elsewhere must not undercut the first guess. */
static int64_t extrapolate_ms(const struct estimates *estimates, int64_t age_ms)
{
    int64_t run_ms = FIRST_GUESS_MS, longest_ms = histories_longest_ms(estimates->histories);
    while (run_ms <= age_ms + age_ms / 2 && run_ms != NEVER)
        run_ms = saturating_multiply(run_ms, 2);
    return age_ms < longest_ms ? MIN(run_ms, MAX(longest_ms, FIRST_GUESS_MS)) : run_ms;
}

struct estimate estimate_end(const struct estimates *estimates, const struct pod *pod)
{
    int64_t declared_ms = estimate_declared_end_ms(estimates, pod), now_ms = estimates->cluster->now_ms;
    if (estimates->policy->guessing == GUESSING_OFF || pod_is_leaving(pod) || pod->spec->is_service ||
        pod->spec->resident)
        return (struct estimate){declared_ms};
    int64_t age_ms = MAX(now_ms - pod->placed_ms, 0), run_ms = recall_ms(estimates, pod->gang, age_ms);
    if (run_ms) /* The margin keeps forecasts steady where runs end at the same limit. */
        run_ms = round_up_ms(run_ms);
    else if (declared_ms == NEVER)
        run_ms = extrapolate_ms(estimates, age_ms);
    int64_t guessed_ms = run_ms ? saturating_add(pod->placed_ms, run_ms) : NEVER;
    return (struct estimate){MIN(guessed_ms, declared_ms), guessed_ms < declared_ms};
}
