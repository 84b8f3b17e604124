{{- /* The schema could refuse these too, but could not say why. */}}
{{- with .Values }}
{{- if not (or (trim (default "" .pool.selector)) .pool.allNodes) }}
{{- fail "choose the nodes that berth may use, because two schedulers on one node can give its GPUs away twice: set pool.selector (such as berth/pool=trial), or pool.allNodes=true in a dry run or if no other scheduler places GPU pods" }}
{{- end }}
{{- if and .pool.selector .pool.allNodes }}
{{- fail "pool.selector does not go with pool.allNodes; keep one" }}
{{- end }}
{{- if not .image.repository }}
{{- fail "no image of berth is published: build one from deploy/Dockerfile, push it, and set image.repository" }}
{{- end }}
{{- if and .dryRun .preempt }}
{{- fail "preempt does not go with dryRun, which evicts nothing; keep one" }}
{{- end }}
{{- if and .dryRun .defrag }}
{{- fail "defrag does not go with dryRun, which evicts nothing; keep one" }}
{{- end }}
{{- if and (or .moveBudget .freeNodes) (not .defrag) }}
{{- fail "moveBudget and freeNodes do nothing without defrag; set that, or leave them out" }}
{{- end }}
{{- if and (has "*" (default list .schedulerNames)) (not .dryRun) }}
{{- fail "\"*\" in schedulerNames would race every other scheduler for its pods; set dryRun=true, or give names" }}
{{- end }}
{{- if and (not (kindIs "invalid" .minRunTime)) (toString .minRunTime) (not (include "berth.preempts" $)) }}
{{- fail "minRunTime does nothing without preempt; set that, or leave it out" }}
{{- end }}
{{- end }}
