#include "sched/preempt/budgets.h"

#include "model/index/anchors.h"

struct budget {
    const struct budget_spec *spec;
    wide_int spent; /* 0 outside a transaction. */
};

struct budgets {
    GHashTable *by_spec;
    struct multimap *anchors;
};

struct budgets *budgets_create(void)
{
    struct budgets budgets = {g_hash_table_new_full(NULL, NULL, NULL, g_free), multimap_create()};
    return g_memdup2(&budgets, sizeof budgets);
}

void budgets_destroy(struct budgets *budgets)
{
    g_hash_table_unref(budgets->by_spec);
    multimap_destroy(budgets->anchors);
    g_free(budgets);
}

static void file(struct budgets *budgets, const struct budget_spec *spec, bool present)
{
    anchors_put(budgets->anchors, spec->meta.namespace, spec->meta.problem ? (requirements){0} : spec->selector.all,
                g_hash_table_lookup(budgets->by_spec, spec), present);
}

void budgets_note_change(struct budgets *budgets, const struct budget_spec *old, const struct budget_spec *new)
{
    if (old) {
        file(budgets, old, false);
        g_hash_table_remove(budgets->by_spec, old);
    }
    if (new) {
        g_hash_table_insert(budgets->by_spec, (gpointer) new, g_memdup2(&(struct budget){new}, sizeof(struct budget)));
        file(budgets, new, true);
    }
}

struct spending {
    const struct pod_spec *pod;
    struct txn *txn;
    int delta;
    bool is_overspent;
};

static bool covers(void *context, const void *item)
{
    const struct budget_spec *spec = ((const struct budget *)item)->spec;
    return spec->meta.problem || selector_matches(&spec->selector, ((struct spending *)context)->pod->labels);
}

static bool spend(void *context, const void *item)
{
    struct spending *spending = context;
    struct budget *budget = (struct budget *)item;
    if (covers(context, item)) {
        txn_count(spending->txn, &budget->spent, spending->delta);
        spending->is_overspent |= budget->spec->meta.problem || budget->spent > budget->spec->disruptions_allowed;
    }
    return false;
}

bool budgets_cover(const struct budgets *budgets, const struct pod *pod)
{
    return anchors_visit(budgets->anchors, pod->spec->meta.namespace, pod->spec->labels, covers,
                         &(struct spending){pod->spec});
}

bool budgets_spend(const struct budgets *budgets, struct txn *txn, const struct pod *pod, int delta)
{
    struct spending spending = {pod->spec, txn, delta};
    anchors_visit(budgets->anchors, pod->spec->meta.namespace, pod->spec->labels, spend, &spending);
    return !spending.is_overspent;
}
