#include "report/search.h"

#include "model/owner.h"
#include "report/explanation.h"

#include <string.h>

enum { GANGS_LISTED_MAX = 200 };

static bool has(symbol name, const char *text)
{
    return strcasestr(symbol_text(name), text);
}

static bool gang_matches(const struct summary *summary, const char *text)
{
    const struct gang *gang = summary->gang;
    if (!*text || strcasestr(summary->reason, text))
        return true;
    for (const struct queue *queue = gang->queue; queue->parent; queue = queue->parent)
        if (has(queue->name, text))
            return true;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (strcasestr(pod->spec->meta.name, text) || has(pod->spec->node, text))
            return true;
    struct owner owner = gang_owner(gang);
    g_autofree char *name = gang_name(gang), *shown = gang_display_name(gang);
    g_autofree char *owned_by = g_strconcat(symbol_text(owner.kind), "/", symbol_text(owner.name), NULL);
    return strcasestr(name, text) || strcasestr(shown, text) || (owner.name && strcasestr(owned_by, text));
}

static void write_gangs(struct json_writer *writer, const char *key, const GArray *summaries, const char *text)
{
    uint32_t found = 0;
    json_begin_object(writer, key);
    json_begin_array(writer, "gangs");
    GARRAY_FOR_EACH (const struct summary, summary, summaries)
        if (gang_matches(summary, text) && ++found <= GANGS_LISTED_MAX) {
            json_begin_object(writer, NULL);
            summary_write_json(writer, summary);
            json_end_object(writer);
        }
    json_end_array(writer);
    json_write_integer(writer, "found", found);
    json_write_integer(writer, "total", summaries->len);
    json_end_object(writer);
}

static int compare_by_size(gconstpointer a, gconstpointer b)
{
    const struct summary *first = a, *second = b;
    if (first->view.status->bound != second->view.status->bound)
        return COMPARE(second->view.status->bound, first->view.status->bound);
    return gang_compare_names(first->gang, second->gang);
}

static GArray *list_running(const struct cluster_snapshot *snapshot)
{
    GArray *running = g_array_new(false, false, sizeof(struct summary));
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link) {
        struct summary summary = cluster_snapshot_summarise(snapshot, gang);
        if (summary.state == GANG_RUNNING)
            g_array_append_val(running, summary);
    }
    g_array_sort(running, compare_by_size);
    return running;
}

static bool node_matches(const struct node *node, const char *text)
{
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
        if (pod->spec->node && strcasestr(pod->spec->meta.name, text))
            return true;
    return has(node->name, text);
}

void search_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *text)
{
    g_autoptr(GArray) waiting = cluster_snapshot_list_waiting(snapshot, NULL);
    g_autoptr(GArray) growing = snapshot_list_with_extra_members(snapshot, NULL), running = list_running(snapshot);
    g_array_append_vals(waiting, growing->data, growing->len);
    write_gangs(writer, "waiting", waiting, text);
    write_gangs(writer, "running", running, text);
    json_begin_array(writer, "nodes");
    BITSET_FOR_EACH (index, &snapshot->cluster->live_nodes)
        if (node_matches(cluster_node(snapshot->cluster, index), text))
            json_write_string(writer, NULL, symbol_text(cluster_node(snapshot->cluster, index)->name));
    json_end_array(writer);
}
