apiVersion: example.watchmatrix.test/v1
kind: Note
text: hello
