apiVersion: v2
name: shop
description: Four objects for each app, for the Helm plugin's tests and benchmark
version: 1.0.0
