/* Devices as reports show them. */
#pragma once

#include "model/cluster.h"
#include "report/page.h"
#include "json/writer.h"

/* One device that a pod has. Its texts lie in the caller's arena. */
struct pod_device {
    const char *claim, *request, *driver, *pool, *device;
    bool admin_access, is_share;
    named_quantities consumed;
};
typedef SLICE(struct pod_device) pod_device_list;

pod_device_list pod_devices_list(const struct cluster *cluster, const struct pod *pod, struct arena *arena);
const char *pod_devices_describe(pod_device_list devices, struct arena *arena);   /* "gpu-0, gpu-1 (10Gi memory)" */
void pod_devices_write_json(struct json_writer *writer, pod_device_list devices); /* The member "devices". */

bool pod_waits_for_driver(const struct cluster *cluster, const struct pod *pod); /* For a binding condition. */

/* One claim of a pod. All of it lies in the caller's arena. */
struct claim_line {
    const char *pod, *claim;
    const char *asks;        /* "2 gpu.nvidia.com, 1 nic or 1 slow-nic" */
    pod_device_list devices; /* None until they are chosen. */
};
typedef SLICE(struct claim_line) claim_lines;

void claim_lines_add(claim_lines *lines, const struct cluster *cluster, const struct pod *pod, struct arena *arena);

/* How many devices of each class there are, and how many are free. The first writes nothing if there are none. */
void device_classes_write_text(struct page page, const struct cluster *cluster);
void device_classes_write_json(struct json_writer *writer, const struct cluster *cluster);
