/* An autoscaler shows by its pod or by its API. One that the cloud runs out of sight leaves a ConfigMap. */
#include "api/provisioning.h"
#include "live/check/check.h"

#define CHECK "autoscaling"

static bool exists(const struct check *check, const char *path, const char *resource)
{
    g_auto(owned_kube_reply) reply = {0};
    if (!kube_get(check->client, path, &reply, NULL))
        return false;
    JSON_FOR_EACH (served, json_get(reply.body, "resources"))
        if (json_string_is(json_get(served, "name"), resource))
            return true;
    return !resource;
}

void check_autoscalers(const struct check *check, const char *pod)
{
    const struct config *config = check->config;
    g_autofree char *sign = pod ? g_strconcat("the pod ", pod, NULL) : NULL;
    if (!sign && exists(check, "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status", NULL))
        sign = g_strdup("the ConfigMap kube-system/cluster-autoscaler-status");
    if (!sign && exists(check, "/apis/karpenter.sh/v1", "nodepools"))
        sign = g_strdup("Karpenter's API");
    bool serves_requests = exists(check, "/apis/" PROVISIONING_API, PROVISIONING_RESOURCE);
    if (!sign && serves_requests)
        sign = g_strdup("the API of ProvisioningRequests");

    if (sign && !config->policy.autoscaling)
        findings_add(check->findings, FINDING_WARNING, CHECK,
                     "a node autoscaler seems to run (%s), but `autoscaling` is off: a group whose minResources exceed "
                     "the present nodes gets no pods, and so no nodes",
                     sign);
    else if (config->policy.autoscaling)
        findings_add(check->findings, sign ? FINDING_OK : FINDING_NOTE, CHECK, "it is on, and %s%s",
                     sign ? "an autoscaler shows by " : "no autoscaler was found", sign ? sign : "");
    if (config->provisioning_class && (!config->policy.autoscaling || !serves_requests))
        findings_add(check->findings, FINDING_WARNING, CHECK, "provisioningClassName has no effect, since %s",
                     config->policy.autoscaling ? PROVISIONING_API " is not served" : "`autoscaling` is off");
}
