# yaml-language-server: $schema=../docs/settings.schema.json
version: 1
cameras:
  # Replace this simulated camera with your own.
  lobby:
    source: sim:lobby
    fov_deg: 60
    targets:
      - name: camera
