# Kafka and Redis are yours to provide, and so is the secret `wayfold`. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, refresh.yaml]
images:
  - name: wayfold
    newTag: 0.1.0
configMapGenerator:
  - name: wayfold
    literals:
      - WAYFOLD_KAFKA=kafka:9092
      - WAYFOLD_REDIS=redis://redis:6379
      - WAYFOLD_CACHE_MB=1024
