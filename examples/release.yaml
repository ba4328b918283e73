# Three services go from a push through staging to production. docs/guides/environments.md is the guide.
apiVersion: batch/v1
kind: CronJob # Only a template: each release gets one Job from it, with that release's image.
metadata: { name: migrate, namespace: staging }
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{ name: migrate, image: registry.example.com/shop/api, command: [sh, /migrate] }]
---
apiVersion: landfall.dev/v1alpha1
kind: ImageRollout
metadata: { name: shop, namespace: staging }
spec:
  target: { selector: { matchLabels: { app.kubernetes.io/part-of: shop } } }
  images:
    - { name: api, image: registry.example.com/shop/api, select: { bump: minor } }
    - { name: web, image: registry.example.com/shop/web, select: { bump: minor } }
    - { name: worker, image: registry.example.com/shop/worker, select: { bump: minor } }
  sameTag: true
  before:
    - { name: migrate, job: { fromCronJob: migrate }, reversible: true }
  verify:
    onFailure: RollBack
    checks:
      - name: errors
        prometheus:
          address: http://prometheus.monitoring:9090
          query: max(shop_error_ratio)
          max: 0.01
          for: 5m
  promoteTo: [prod]
---
apiVersion: landfall.dev/v1alpha1
kind: ImageRollout
metadata: { name: shop, namespace: prod }
spec:
  target: { selector: { matchLabels: { app.kubernetes.io/part-of: shop } } }
  from:
    - namespace: staging
      name: shop
      verifiedFor: 2h
      kubeconfigSecretRef: { name: staging } # Leave this out where both are in one cluster.
  images:
    - { name: api, image: mirror.example.com/shop/api }
    - { name: web, image: mirror.example.com/shop/web }
    - { name: worker, image: mirror.example.com/shop/worker }
  verify: { onFailure: RollBack }
