#include "model/owner.h"

#include "model/gang.h"

static bool has_owner(const struct pod *pod)
{
    return pod->spec->owner.name;
}

static bool is_in_owners_group(const struct pod *pod)
{
    return pod->spec->membership.of_owner;
}

static const struct group_spec *group_of(const struct gang *gang)
{
    return gang->whole ? gang->whole->spec : gang->spec;
}

struct owner gang_owner(const struct gang *gang)
{
    const struct group_spec *group = group_of(gang);
    const struct pod *pod = gang_find_member(gang, has_owner);
    /* Only the pods tell which Deployment a ReplicaSet belongs to. */
    if (group && group->owner.name && !(pod && pod->spec->controller == group->owner.uid))
        return group->owner;
    return pod ? pod->spec->owner : (struct owner){0};
}

char *owner_kind_word(struct owner owner)
{
    bool is_volcano_job = g_str_has_prefix(symbol_text(owner.api_version), "batch.volcano.sh/") &&
                          g_str_equal(symbol_text(owner.kind), "Job");
    return is_volcano_job ? g_strdup("vcjob") : g_ascii_strdown(symbol_text(owner.kind), -1);
}

char *gang_display_name(const struct gang *gang)
{
    const struct group_spec *group = group_of(gang);
    const struct pod *pod = group && group->owner.name ? NULL : gang_find_member(gang, is_in_owners_group);
    if (!pod && !(group && group->owner.name))
        return gang_name(gang);
    struct owner owner = gang_owner(gang);
    const char *namespace = symbol_text(gang->key.namespace);
    if (pod && !owner.name)
        return g_strconcat(namespace, "/pod/", pod->spec->meta.name, NULL);
    g_autofree char *kind = owner_kind_word(owner);
    return g_strconcat(namespace, "/", kind, "/", symbol_text(owner.name), gang->part ? "/" : "",
                       symbol_text(gang->part), gang->replica ? "/" : "", symbol_text(gang->replica), NULL);
}
