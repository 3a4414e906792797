export type Platform = 'express' | 'fastify';

/** One server process. */
export interface Spec {
  /** The file in this folder that starts it. */
  app:
    | 'nest'
    | 'ours'
    | 'ours-catalog'
    | 'ours-data-tools'
    | 'ours-tasks'
    | 'whole-app'
    | 'ours-whole-app'
    | 'rekog'
    | 'sdk'
    | 'lite'
    | 'typed';
  platform: Platform;
  tools: number;
  /** What guards the MCP endpoint. */
  auth?: 'passport' | 'externalIssuer' | 'builtInIssuer';
  store?: 'memory' | 'redis';
  /** Also serves the tools that the other libraries have no match for. */
  extras?: boolean;
  /** Turns on `toolSearch` and `maxResultChars`. */
  fitsContext?: boolean;
  explorer?: boolean;
  /** Turns on CORS, and gives each request an id in an `AsyncLocalStorage`. */
  hasMiddleware?: boolean;
  /** Puts tasks on BullMQ, and runs this many at once. */
  concurrency?: number;
  /** Where the tools come from, in place of decorators. */
  source?: 'addTool' | 'toolsOf';
  /** Starts the OpenTelemetry SDK first. */
  isTraced?: boolean;
  /** The path of a file of tools, to serve in place of the cars' tools. */
  catalog?: string;
  /** How many DTO classes the app has that no tool uses. */
  otherDtos?: number;
}

export interface Setting extends Spec {
  port: number;
  redisPath?: string;
}

export interface Started {
  /** A bearer token that the server accepts. */
  token?: string;
  redisTrips?: () => number;
  /** The CPU that Redis itself has used. */
  redisMicros?: () => Promise<number>;
}

export interface Usage {
  cpuMicros: number;
  rss: number;
  peakRss: number;
  redisTrips: number;
  redisMicros?: number;
}
