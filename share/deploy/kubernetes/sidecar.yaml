# An agent in one pod. Copy shareProcessNamespace, the "pmprof" container and its volumes to a pod
# of your own. It needs a Secret in that pod's namespace:
#   pmprof-upload   upload.token, and ca.pem for the collector's certificate
#
# The Pod Security levels "baseline" and "restricted" do not allow SYS_PTRACE. To meet them, take
# out "add", and give the agent the user and group of the program. That works only on nodes whose
# kernel.yama.ptrace_scope is 0, or if the program calls prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY).
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
    spec:
      # The containers see one another's processes, and the program is no longer PID 1.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: shop
          image: shop
          env:
            - name: PMPROF_EXPERIMENT
              value: A
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      initContainers:
        - name: pmprof
          # It runs beside the program and ends after it, so it keeps no Job from finishing.
          restartPolicy: Always
          image: pmprof-agent
          imagePullPolicy: IfNotPresent
          command: [pmprof-daemon]
          args:
            - --interval=5m
            - --label=host=$(NODE)
            - --label=namespace=$(NAMESPACE)
            - --db=/var/lib/pmprof/pmprof.db
            - --max-db-size=64M
            - --upload=https://pmprof-collector.pmprof.svc:4680
            - --token-file=/etc/pmprof/upload.token
            - --ca-file=/etc/pmprof/ca.pem
          env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          # It has no probe, so that it cannot take the pod out of service. Set no CPU limit: a
          # thread that pmprof holds would wait while pmprof is throttled.
          # The agent fits itself to the memory limit. Raise it for large debug information.
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            # Any other user would get none of the capabilities that are added.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH]
          volumeMounts:
            - name: pmprof-store
              mountPath: /var/lib/pmprof
            - name: pmprof-upload
              mountPath: /etc/pmprof
              readOnly: true
      volumes:
        - name: pmprof-store
          emptyDir:
            sizeLimit: 256Mi
        - name: pmprof-upload
          secret:
            secretName: pmprof-upload
