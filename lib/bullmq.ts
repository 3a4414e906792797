export { bullmqRunner, type BullmqRunnerOptions } from './bullmq/bullmq-runner.js';
