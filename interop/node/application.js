// An application that emits one span, metric and log. The SDK takes its exporters
// from the OTEL_* variables alone.
const { metrics, trace } = require("@opentelemetry/api");
const { logs } = require("@opentelemetry/api-logs");
const { NodeSDK } = require("@opentelemetry/sdk-node");

const sdk = new NodeSDK();
sdk.start();
trace.getTracer("shop").startSpan("GET /cart").end();
metrics.getMeter("shop").createCounter("carts").add(3);
logs.getLogger("shop").emit({ body: "naïve 🛒" });
sdk.shutdown().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
