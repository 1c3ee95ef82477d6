#include "sched/share/replacement.h"

#include "sched/share/hold.h"

static void release_loss(gpointer data)
{
    const struct hold_claim *loss = data;
    symbol_release(loss->node);
    shape_release(loss->shape);
}

void replacement_note_loss(struct progress *progress, const struct pod *pod)
{
    if (progress->quorum < 2 && progress->census.standing < 2)
        return;
    if (!progress->vacated) {
        progress->vacated = g_array_new(false, false, sizeof(struct hold_claim));
        g_array_set_clear_func(progress->vacated, release_loss);
    }
    struct hold_claim loss = {symbol_retain(pod->node->name), shape_retain(pod->spec->shape), 1};
    g_array_append_val(progress->vacated, loss);
}

static void claim_losses(struct core *core, struct hold *hold, const GArray *losses)
{
    uint32_t claimed = 0;
    GARRAY_FOR_EACH (struct hold_claim, claim, hold->claims)
        claimed += claim->count;
    GARRAY_FOR_EACH (struct hold_claim, loss, losses) {
        const struct node *node = cluster_find_node(core->cluster, loss->node);
        if (node && node->spec && claimed++ < hold->holder->census.needed)
            hold_add_claim(hold, node, loss->shape);
    }
    struct totals total;
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    totals_clear(&total, core->cluster);
    GARRAY_FOR_EACH (struct hold_claim, claim, hold->claims)
        totals_add(&total, core->cluster, claim->shape->requests, claim->count);
    hold_seal(core, hold, amounts_in(buffer, core->cluster, &total));
}

void replacement_review(struct core *core, struct progress *progress, int64_t until_ms)
{
    g_autoptr(GArray) losses = g_steal_pointer(&progress->vacated);
    bool has_hold = progress->hold && progress->hold->kind == HOLD_REPLACEMENT;
    if (!until_ms && has_hold)
        hold_end(core, progress);
    if (!until_ms || !losses)
        return;
    if (!has_hold)
        hold_create(core, progress, HOLD_REPLACEMENT);
    progress->hold->deadline_ms = until_ms;
    claim_losses(core, progress->hold, losses);
}
