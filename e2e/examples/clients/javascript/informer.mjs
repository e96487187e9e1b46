// Keeps the ConfigMaps of its namespace in an informer of @kubernetes/client-node, and prints each change as an event.
import { CoreV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';

const namespace = process.env.WATCHMATRIX_NAMESPACE;
const config = new KubeConfig();
config.loadFromDefault();
const core = config.makeApiClient(CoreV1Api);

const informer = makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, () => core.listNamespacedConfigMap({ namespace }));
for (const [verb, type] of Object.entries({ add: 'ADDED', update: 'MODIFIED', delete: 'DELETED' })) {
  informer.on(verb, (object) => console.log(JSON.stringify({ type, object })));
}
// An informer stops at an error, and its caller must restart it.
informer.on('error', (error) => {
  console.error(String(error));
  setTimeout(() => informer.start(), 5000);
});
informer.start();
