#include "cli/source_flags.h"

void source_flags_clear(struct source_flags *flags)
{
    g_strfreev(flags->files);
    g_free(flags->kubeconfig);
    g_free(flags->context);
    g_free(flags->namespace);
    policy_flags_clear(&flags->policy);
}

GOptionEntry source_flag_files(struct source_flags *flags)
{
    const char *help = "Manifests or a snapshot: a file, a folder, or - for standard input; repeatable";
    return (GOptionEntry){"filename", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->files, help, "FILE"};
}

GOptionEntry source_flag_live(struct source_flags *flags)
{
    const char *help = "Put the files on top of the cluster, as if they were submitted; nothing is written";
    return (GOptionEntry){"live", 0, 0, G_OPTION_ARG_NONE, &flags->live, help, NULL};
}

GOptionEntry source_flag_kubeconfig(struct source_flags *flags)
{
    const char *help = "The kubeconfig file (default $KUBECONFIG, then ~/.kube/config)";
    return (GOptionEntry){"kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &flags->kubeconfig, help, "FILE"};
}

GOptionEntry source_flag_context(struct source_flags *flags)
{
    return (GOptionEntry){"context", 0, 0, G_OPTION_ARG_STRING, &flags->context, "The kubeconfig context to use",
                          "NAME"};
}

GOptionEntry source_flag_namespace(struct source_flags *flags)
{
    const char *help = "The namespace (default the context's; with -f, all)";
    return (GOptionEntry){"namespace", 'n', 0, G_OPTION_ARG_STRING, &flags->namespace, help, "NAME"};
}
