/* One run of a kubeconfig's exec plugin, on the main loop and under a time limit. */
#pragma once

#include "kube/config.h"
#include "json/json.h"

struct kube_plugin;

/* Gets the `status` of the plugin's ExecCredential, or else why there is none. */
typedef void kube_plugin_done(struct json status, const char *failure, void *data);

/* Calls `done` once, later; the run is gone when that returns. */
struct kube_plugin *kube_plugin_start(const struct kube_exec *exec, kube_plugin_done *done, void *data);
void kube_plugin_cancel(struct kube_plugin *plugin); /* Kills the child. Accepts NULL. */
