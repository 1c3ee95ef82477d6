#include "cli/manifest_input.h"

#include "base/containers.h"
#include "base/error.h"
#include "cli/access.h"
#include "kube/timer.h"

#define CLUSTER_PLACE "the cluster"

static void read_files(struct manifests *manifests, char **files)
{
    for (; files && *files; files++)
        manifests_read(manifests, *files);
}

static void print_notes(const struct manifests *manifests)
{
    ARRAY_FOR_EACH (const char, note, manifests->notes)
        command_failed("note: %s", note);
}

static bool read_onto_cluster(struct manifest_input *input, const struct source_flags *flags, GError **error)
{
    struct manifests *manifests = input->manifests;
    g_autoptr(GString) snapshot = access_take_snapshot(flags, error);
    if (!snapshot)
        return false;
    manifests_read_bytes(manifests, CLUSTER_PLACE, snapshot->str, snapshot->len);
    g_autoptr(GHashTable) stored = g_hash_table_new_full(NULL, NULL, object_release_data, NULL);
    ARRAY_FOR_EACH (struct object, object, manifests->objects) {
        object_retain(object);
        g_hash_table_add(stored, object);
    }

    manifests->job_pods = PODS_OF_ALL_JOBS;
    read_files(manifests, flags->files);
    bool has_news = false;
    g_autoptr(GHashTable) submitted =
        g_hash_table_new_full(object_hash, object_same_kind_and_name, object_release_data, NULL);
    ARRAY_FOR_EACH (struct object, object, manifests->objects) {
        bool is_new = !g_hash_table_contains(stored, object);
        has_news |= is_new;
        if (is_new && (object->kind == OBJECT_POD || object->kind == OBJECT_GROUP)) {
            object_retain(object);
            g_hash_table_add(submitted, object);
        }
    }
    if (g_hash_table_size(submitted))
        input->submitted = g_steal_pointer(&submitted);
    if (has_news || !flags->files || manifests->excess)
        return true;
    print_notes(manifests);
    return error_set(error, "%s",
                     manifests->problems->len
                         ? (char *)manifests->problems->pdata[0]
                         : "the files hold no Pod, PodGroup, workload or other kind that Muster reads");
}

bool manifest_input_read(struct manifest_input *input, const struct source_flags *flags, const struct config *config,
                         GError **error)
{
    struct manifests *manifests = input->manifests = manifests_create(config);
    manifests->job_pods = PODS_OF_NEW_JOBS;
    if (!flags->live)
        read_files(manifests, flags->files);
    else if (!read_onto_cluster(input, flags, error))
        return false;
    if (manifests->excess)
        return error_set(error, "%s", manifests->excess);
    input->now_ms = manifests->taken_ms && !flags->live ? manifests->taken_ms : g_get_real_time() / MILLISECOND_US;
    manifests_finish(manifests, input->now_ms);

    /* A bad object in the cluster is not this user's fault, and the scheduler has told its owner. */
    for (guint i = manifests->problems->len; flags->live && i-- > 0;)
        if (g_str_has_prefix(manifests->problems->pdata[i], CLUSTER_PLACE ":"))
            g_ptr_array_remove_index(manifests->problems, i);
    ARRAY_FOR_EACH (const char, problem, manifests->problems)
        command_failed("%s", problem);
    print_notes(manifests);
    return true;
}

void manifest_input_clear(struct manifest_input *input)
{
    g_clear_pointer(&input->submitted, g_hash_table_unref);
    g_clear_pointer(&input->manifests, manifests_destroy);
}
