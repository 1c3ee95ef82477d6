{{- if and .Values.preemption (not .Values.rbac.eviction) (not .Values.dryRun) }}
{{- fail "preemption needs rbac.eviction" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.namespacedMetadata" (list . "" "scheduler") | nindent 2 }}
spec:
  # A shadow takes no lease, so a second one would only repeat the first.
  replicas: {{ ternary 1 .Values.replicas .Values.dryRun }}
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "muster.selector" . | nindent 8 }}
      {{- with .Values.config }}
      annotations:
        checksum/config: {{ toYaml . | sha256sum }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "muster.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: muster
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --listen=:{{ .Values.port }}
            {{- range .Values.schedulerNames }}
            - --scheduler-name={{ . }}
            {{- end }}
            - {{ ternary "--dry-run" "--leader-elect=true" .Values.dryRun }}
            {{- if .Values.preemption }}
            - --preemption={{ .Values.preemption }}
            {{- end }}
            {{- if .Values.config }}
            - --config=/etc/muster/config.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          {{- if .Values.config }}
          volumeMounts:
            - {name: config, mountPath: /etc/muster, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}}
          {{- end }}
