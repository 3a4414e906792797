import type { Type } from '@nestjs/common';
import type { ApplicationConfig, ModuleRef, ModulesContainer } from '@nestjs/core';
import type { NestModuleRecord, Wrapper } from './nest-internals.js';

/** The parts of the running app that this library reads. */
export interface NestApp {
  config: ApplicationConfig;
  modules: ModulesContainer;
  moduleRef: ModuleRef;
  /** The `McpModule` that serves this endpoint. */
  home: NestModuleRecord;
}

/** A method as guards see it. */
export interface Target {
  type: Type;
  /** The function that carries the method's metadata. */
  method: Function;
  /** Where its enhancers are built. */
  module: NestModuleRecord;
}

/** A method of one of the app's providers or controllers. */
export interface Handler extends Target {
  key: string;
  wrapper: Wrapper;
  isRoute: boolean;
  /** Such as `CarsService.searchCars`. */
  label: string;
}

export function allProviders(app: NestApp): Wrapper[] {
  return [...app.modules.values()].flatMap((module) => [...module.providers.values()]);
}
