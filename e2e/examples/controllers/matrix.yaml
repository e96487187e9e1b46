# "make controllers" builds bin/example-controller and runs this file: controllers with a classic bug, and their fixes.
version: 1
kubernetes: 1.36
x-widgets: &widgets
  apply: ../clients/controller-runtime/crd.yaml
  sample: ../clients/controller-runtime/widget.yaml
suites: controller
clients:
  - {<<: *widgets, name: deletes-on-event-fixed, run: python3 -B python/controller.py deletes-on-event --fixed}
  - {<<: *widgets, name: two-writes-fixed, run: python3 -B python/controller.py two-writes --fixed}
  - {<<: *widgets, name: generate-name-fixed, run: python3 -B python/controller.py generate-name --fixed}
  - {<<: *widgets, name: gives-up-fixed, run: python3 -B python/controller.py gives-up --fixed}
  - {<<: *widgets, name: deletes-on-not-found-fixed, run: ../../../bin/example-controller -fixed deletes-on-not-found}
  - {<<: *widgets, name: trusts-cache-fixed, run: ../../../bin/example-controller -fixed trusts-cache}
  - {<<: *widgets, name: stamps-time-fixed, run: ../../../bin/example-controller -fixed stamps-time}
include:
  - focus: &scenario controller/missed-change
    clients: {<<: *widgets, name: deletes-on-event, run: python3 -B python/controller.py deletes-on-event}
    knownIssues: {scenario: *scenario, violation: diverged}
  - focus: &scenario controller/crash-after-write
    clients: {<<: *widgets, name: two-writes, run: python3 -B python/controller.py two-writes}
    knownIssues: {scenario: *scenario, violation: diverged}
  - focus: &scenario controller/lost-response
    clients: {<<: *widgets, name: generate-name, run: python3 -B python/controller.py generate-name}
    knownIssues: {scenario: *scenario, violation: diverged}
  - focus: &scenario [controller/write-conflict, controller/write-error]
    clients: {<<: *widgets, name: gives-up, run: python3 -B python/controller.py gives-up}
    knownIssues: {scenario: *scenario, violation: diverged}
  - focus: &scenario controller/missed-change
    clients: {<<: *widgets, name: deletes-on-not-found, run: ../../../bin/example-controller deletes-on-not-found}
    knownIssues: {scenario: *scenario, violation: diverged}
  - focus: &scenario controller/stale-cache
    clients: {<<: *widgets, name: trusts-cache, run: ../../../bin/example-controller trusts-cache}
    knownIssues: {scenario: *scenario, violation: diverged}
  - focus: &scenario controller/crash-after-write
    clients: {<<: *widgets, name: stamps-time, run: ../../../bin/example-controller stamps-time}
    knownIssues: {scenario: *scenario, violation: never-settles}
