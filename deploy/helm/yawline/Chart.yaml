apiVersion: v2
name: yawline
description: Head pose for every face in every camera, as a KubeRay job
type: application
version: 0.1.0
appVersion: "0.1.0"
