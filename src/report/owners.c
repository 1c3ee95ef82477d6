#include "report/owners.h"

#include "report/gangs.h"

#include <string.h>

/* Any other kind is matched by the ownerReferences alone. A `label` is put on the pods by an owner that has others
 * between itself and them. */
static const struct known_kind {
    const char *word, *short_word, *label;
} known_kinds[] = {
    {"job"},
    {"vcjob", "vj"},
    {"deployment", "deploy"},
    {"statefulset", "sts"},
    {"replicaset", "rs"},
    {"daemonset", "ds"},
    {"pytorchjob"},
    {"tfjob"},
    {"mpijob"},
    {"trainjob"},
    {"raycluster"},
    {"rayjob"},
    {"jobset", NULL, "jobset.sigs.k8s.io/jobset-name"},
    {"leaderworkerset", "lws", "leaderworkerset.sigs.k8s.io/name"},
    {"sparkapplication", "sparkapp", "sparkoperator.k8s.io/app-name"},
};

/* In the singular or the plural, in any case, and with or without its API group. */
static bool spells(const char *typed, const char *word)
{
    size_t length = word ? strlen(word) : 0;
    if (!length || g_ascii_strncasecmp(typed, word, length) != 0)
        return false;
    typed += length + (typed[length] == 's');
    return !*typed || *typed == '.';
}

static bool spells_known(const char *typed, const struct known_kind *kind)
{
    return spells(typed, kind->word) || spells(typed, kind->short_word);
}

bool owners_is_kind(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_kinds); i++)
        if (spells_known(word, &known_kinds[i]))
            return true;
    return strchr(word, '.'); /* No namespace has one. */
}

static bool owner_matches(struct owner owner, const char *kind, const char *name)
{
    if (!owner.name || strcmp(symbol_text(owner.name), name) != 0)
        return false;
    if (!kind)
        return true;
    const char *group = strchr(kind, '.');
    if (group && spells(kind, symbol_text(owner.kind))) {
        g_autofree char *prefix = g_strconcat(group + 1, "/", NULL);
        return g_str_has_prefix(symbol_text(owner.api_version), prefix);
    }
    g_autofree char *word = owner_kind_word(owner);
    for (size_t i = 0; i < G_N_ELEMENTS(known_kinds); i++)
        if (g_str_equal(known_kinds[i].word, word))
            return spells_known(kind, &known_kinds[i]);
    return spells(kind, word);
}

static bool pod_matches(const struct pod_spec *pod, const char *kind, const char *name)
{
    for (const struct known_kind *known = known_kinds; known < known_kinds + G_N_ELEMENTS(known_kinds); known++) {
        const struct label *label = known->label ? labels_find(pod->labels, symbol_find(known->label)) : NULL;
        if (label && strcmp(symbol_text(label->value), name) == 0 && (!kind || spells_known(kind, known)))
            return true;
    }
    return owner_matches(pod->owner, kind, name);
}

static bool gang_matches(const struct gang *gang, const char *kind, const char *name)
{
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
        if (pod_matches(pod->spec, kind, name))
            return true;
    return (gang->members.first || !gang->parts.first) && owner_matches(gang_owner(gang), kind, name);
}

GPtrArray *owners_find_gangs(const struct cluster *cluster, const char *namespace, const char *kind, const char *name)
{
    GPtrArray *found = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        if (gang_is_in(gang, namespace) && gang_matches(gang, kind, name))
            g_ptr_array_add(found, gang);
    gangs_sort(found);
    return found;
}
