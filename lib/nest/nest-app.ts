import type { Type } from '@nestjs/common';
import type { ApplicationConfig, ModuleRef, ModulesContainer } from '@nestjs/core';
import { assertKnownNest, isScoped, type NestModuleRecord, type Wrapper } from './nest-internals.js';

/** The parts of the running app that this library reads. */
export interface NestApp {
  config: ApplicationConfig;
  modules: ModulesContainer;
  moduleRef: ModuleRef;
  /** The `McpModule` that serves this endpoint. */
  home: NestModuleRecord;
}

/** A singleton's instance, or the wrapper from which Nest builds one for each request. */
export type Provided<T> = { instance: T; wrapper?: undefined } | { instance?: undefined; wrapper: Wrapper };

/** A method, as `context.getClass()` and `context.getHandler()` give it to a guard. */
export interface Target {
  type: Type;
  /** The function that carries the method's metadata. */
  method: Function;
  key: string;
  /** The module in which its guards, pipes, interceptors and filters are built. */
  module: NestModuleRecord;
}

/** A method of the app that is served as a tool, a resource or a prompt. */
export interface Handler extends Target {
  /** The object that has the method. */
  host: Provided<object>;
  /** Absent where `host` is none of the app's providers or controllers. */
  wrapper?: Wrapper;
  isRoute: boolean;
  /** Such as `CarsService.searchCars`. */
  label: string;
}

/** The app of the `McpModule` that declares `controller`. Throws on a release of Nest whose private API differs. */
export function nestApp(
  config: ApplicationConfig,
  modules: ModulesContainer,
  moduleRef: ModuleRef,
  controller: Type,
): NestApp {
  assertKnownNest(config, modules);
  const home = [...modules.values()].find((module) => module.controllers.has(controller))!;
  return { config, modules, moduleRef, home };
}

export const controllerInstance = <T>({ home }: NestApp, controller: Type<T>): T =>
  home.controllers.get(controller)!.instance as T;

export const moduleClass = (module: NestModuleRecord): Type => module.metatype;

/** Whether it is built for each request by a factory, which may return an instance of any class. */
export const isScopedFactory = ({ wrapper }: Provided<unknown>): boolean => wrapper?.isFactory === true;

export function allProviders(app: NestApp): Wrapper[] {
  return [...app.modules.values()].flatMap((module) => [...module.providers.values()]);
}

export function provided<T>(wrapper: Wrapper): Provided<T> {
  return isScoped(wrapper) ? { wrapper } : { instance: wrapper.instance as T };
}
