#include "sched/share/budgets.h"

#include "model/catalog.h"

static const GPtrArray *all_budgets(struct core *core)
{
    if (!core->budgets)
        core->budgets = cluster_list(core->cluster, OBJECT_BUDGET);
    return core->budgets;
}

void budgets_note_change(struct core *core)
{
    g_clear_pointer(&core->budgets, g_ptr_array_unref);
}

static bool covers(const struct budget_spec *budget, const struct pod *pod)
{
    return budget->meta.namespace == pod->spec->meta.namespace &&
           (budget->meta.problem || selector_matches(&budget->selector, pod->spec->labels));
}

bool budgets_cover(struct core *core, const struct pod *pod)
{
    const GPtrArray *budgets = all_budgets(core);
    ARRAY_FOR_EACH (struct budget_spec, budget, budgets)
        if (covers(budget, pod))
            return true;
    return false;
}

GHashTable *budgets_open_account(void)
{
    return g_hash_table_new(NULL, NULL);
}

bool budgets_spend(struct core *core, GHashTable *account, const struct pod *pod, int delta)
{
    bool allowed = true;
    const GPtrArray *budgets = all_budgets(core);
    ARRAY_FOR_EACH (struct budget_spec, budget, budgets) {
        if (!covers(budget, pod))
            continue;
        int spent = GPOINTER_TO_INT(g_hash_table_lookup(account, budget)) + delta;
        g_hash_table_insert(account, budget, GINT_TO_POINTER(spent));
        allowed &= !budget->meta.problem && spent <= budget->disruptions_allowed;
    }
    return allowed;
}
