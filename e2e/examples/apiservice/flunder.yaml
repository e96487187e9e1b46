apiVersion: wardle.example.com/v1alpha1
kind: Flunder
