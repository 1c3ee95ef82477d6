/* Nodes, and Volcano's HyperNodes above them. */
#include "api/decode/specs.h"

enum { KUBELET_MAX_PODS = 110 };

static amounts read_allocatable(struct reader *reader, const struct node_spec *node)
{
    struct json allocatable, capacity;
    READ_FIELDS(reader, json_get(reader->root, "status"), {"allocatable", &allocatable}, {"capacity", &capacity});
    bool hand_written = reader->decoder->fills_defaults && !node->meta.version;
    amounts given = read_amounts(reader, json_present(allocatable) ? allocatable : capacity, NULL);
    if (!hand_written || !given.count || amounts_find(given, resource_pods()))
        return given;
    amounts filled;
    SLICE_RESERVE(reader->arena, filled, given.count + 1);
    SLICE_FOR_EACH (amount, given)
        *SLICE_PUSH(filled) = *amount;
    *SLICE_PUSH(filled) = (struct amount){resource_pods(), KUBELET_MAX_PODS};
    amounts_sort(filled);
    return filled;
}

static void read_features(struct reader *reader, struct node_spec *node)
{
    JSON_FOR_EACH (item, read_list(reader, json_get(json_get(reader->root, "status"), "declaredFeatures"))) {
        node->declares_features = true;
        for (int feature = 0; feature < FEATURE_COUNT; feature++)
            node->features |= (unsigned)json_string_is(item, node_feature_name(feature)) << feature;
    }
}

void read_node(struct reader *reader, void *spec)
{
    struct node_spec *node = spec;
    struct json taints, unschedulable;
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"taints", &taints}, {"unschedulable", &unschedulable});
    node->labels = read_labels(reader, reader->labels);
    node->cordoned = read_boolean(reader, unschedulable, false);
    taints = read_list(reader, taints);
    SLICE_RESERVE(reader->arena, node->taints, json_count(taints));
    JSON_FOR_EACH (item, taints) {
        struct taint *taint = SLICE_PUSH(node->taints);
        taint->key = read_symbol(reader, read_required(reader, item, "key"));
        taint->value = read_symbol(reader, json_get(item, "value"));
        taint->effect = TAINT_NO_SCHEDULE + READ_CHOICE(reader, read_required(reader, item, "effect"), "NoSchedule",
                                                        "PreferNoSchedule", "NoExecute");
    }
    read_features(reader, node);
    node->allocatable = read_allocatable(reader, node);
    if (reader->problem) /* It may have lost a taint or a label, so nothing may be placed on it. */
        node->allocatable.count = 0;
}

static void read_hypernode_member(struct reader *reader, struct json item, struct hypernode_member *member)
{
    member->is_hypernode = READ_CHOICE(reader, read_required(reader, item, "type"), "Node", "HyperNode");
    struct json exact, pattern, by_labels;
    READ_FIELDS(reader, json_get(item, "selector"), {"exactMatch", &exact}, {"regexMatch", &pattern},
                {"labelMatch", &by_labels});
    if (json_present(exact) + json_present(pattern) + json_present(by_labels) != 1)
        reader_refuse(reader, item, "its selector needs exactly one of exactMatch, regexMatch and labelMatch");
    else if (json_present(exact))
        member->exact_name = read_symbol(reader, read_required(reader, exact, "name"));
    else if (json_present(by_labels))
        member->selector = read_selector(reader, by_labels, 0);
    else if ((member->name_pattern = read_copy(reader, read_required(reader, pattern, "pattern")))) {
        g_autoptr(GRegex) regex = g_regex_new(member->name_pattern, 0, 0, NULL);
        if (!regex) {
            reader_expected(reader, json_get(pattern, "pattern"), "a regular expression");
            member->name_pattern = NULL;
        }
    }
}

void read_hypernode(struct reader *reader, void *spec)
{
    struct hypernode_spec *hypernode = spec;
    struct json tier, tier_name, members;
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"tier", &tier}, {"tierName", &tier_name},
                {"members", &members});
    hypernode->labels = read_labels(reader, reader->labels);
    hypernode->tier = read_integer(reader, tier, 0, INT32_MAX, 0);
    hypernode->tier_name = read_symbol(reader, tier_name);
    members = read_list(reader, members);
    SLICE_RESERVE(reader->arena, hypernode->members, json_count(members));
    JSON_FOR_EACH (item, members)
        read_hypernode_member(reader, item, SLICE_PUSH(hypernode->members));
}
