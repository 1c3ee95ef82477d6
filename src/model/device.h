/* Devices and their classes, as drivers and operators publish them (resource.k8s.io). All parts live in their object's
 * arena. A selector is the text of its CEL expression. */
#pragma once

#include "base/quantity.h"
#include "model/node.h"

enum attribute_type { ATTRIBUTE_INT, ATTRIBUTE_BOOL, ATTRIBUTE_STRING, ATTRIBUTE_VERSION };

struct device_attribute {
    symbol domain, name; /* The decoder gives a bare name its driver's domain. */
    enum attribute_type type;
    symbol text;    /* Of a string or a version. */
    int64_t number; /* Of an int or a bool. */
};

struct device_capacity {
    symbol key;          /* As it was written, which is how a request must name it. */
    symbol domain, name; /* As for an attribute. */
    quantity value;

    /* What a share takes: its requestPolicy. */
    quantity unasked;             /* `default`, or else all of it. */
    SLICE(quantity) valid_values; /* Ascending. */
    quantity least, most, step;   /* validRange. Without one 0, QUANTITY_MAX and 0. */
};

struct named_quantity {
    symbol name;
    quantity value;
};
typedef SLICE(struct named_quantity) named_quantities;

/* A budget that partitions share, or what one of them draws on it. */
struct counter_set {
    symbol name;
    named_quantities counters;
};
typedef SLICE(struct counter_set) counter_sets;

struct device_spec {
    symbol name;
    symbol node;                /* Its own or its slice's nodeName; or else */
    struct node_selector nodes; /* the nodeSelector, which is absent for allNodes. */
    SLICE(struct device_attribute) attributes;
    SLICE(struct device_capacity) capacities;
    counter_sets consumes;
    SLICE(struct taint) taints; /* Only those with NoSchedule or NoExecute. */
    symbols binding_conditions, binding_failure_conditions;
    bool is_shareable; /* allowMultipleAllocations */
    bool binds_to_node;
    bool is_unsupported; /* It has a field whose rule Muster lacks, so it is never chosen. */
};

struct resource_slice_spec {
    struct object meta; /* With a problem, nothing in its pool is chosen. */
    symbol driver, pool;
    int64_t generation, slice_count;
    SLICE(struct device_spec) devices;
    counter_sets counter_sets;
};

struct device_config {
    symbols requests;   /* In a claim; none means all. */
    const char *opaque; /* As JSON. Only passed on. */
};
typedef SLICE(struct device_config) device_configs;

struct device_class_spec {
    struct object meta;
    symbols selectors;
    device_configs configs;
    symbol resource;          /* "deviceclass/NAME" */
    symbol extended_resource; /* That it stands for, or SYMBOL_NONE. */
};

/* Taints the devices that match all that it names. */
struct device_taint_rule_spec {
    struct object meta; /* With a problem, no device is chosen. */
    bool selects;       /* False if it has no deviceSelector, or an effect that bars nothing. */
    symbol driver, pool, device, class_name;
    symbols selectors;
    struct taint taint;
};
