// An app that has never heard of MCP: resources with five routes and two DTOs each, an upload and a download.
import {
  Body,
  Controller,
  Delete,
  Get,
  Module,
  type ModuleMetadata,
  Param,
  ParseIntPipe,
  Post,
  Put,
  Query,
  Res,
  UploadedFile,
  UseGuards,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import { newSearchDto } from './dtos.js';
import { JwtGuard, listen } from './host.js';
import type { Setting } from './spec.js';
import { FILE_BYTES, newFile } from './file.js';
import { type Search, searchCars } from './work.js';

const ROUTES_PER_RESOURCE = 5;

function resource(index: number) {
  class SearchDto extends newSearchDto() {}
  class CarDto extends newSearchDto() {}

  @Controller(`showrooms${index}`)
  @UseGuards(JwtGuard)
  class ShowroomController {
    @Get() findAll(@Query() _search: SearchDto) {
      return [];
    }
    @Get(':id') findOne(@Param('id', ParseIntPipe) id: number) {
      return { id };
    }
    @Post() create(@Body() car: CarDto) {
      return searchCars(car as Search);
    }
    @Put(':id') update(@Param('id', ParseIntPipe) id: number, @Body() car: CarDto) {
      return { id, ...searchCars(car as Search) };
    }
    @Delete(':id') remove(@Param('id', ParseIntPipe) _id: number) {}
  }
  Object.defineProperty(ShowroomController, 'name', { value: `Showroom${index}Controller` });

  @Module({ controllers: [ShowroomController] })
  class ShowroomModule {}
  return ShowroomModule;
}

async function filesController({ platform }: Setting) {
  const { FileInterceptor } = await (platform === 'fastify'
    ? import('@nestjs/platform-fastify')
    : import('@nestjs/platform-express'));

  const stored = newFile();

  @Controller('files')
  class FilesController {
    @Post()
    @UseInterceptors(FileInterceptor('file', { limits: { fileSize: 2 * FILE_BYTES } }))
    upload(@UploadedFile() file: { buffer: Buffer }) {
      return { bytes: file.buffer.length, last: file.buffer.at(-1) };
    }

    @Get()
    download(@Res() response: { type(type: string): { send(body: Buffer): void } }) {
      response.type('application/pdf').send(stored);
    }
  }
  return FilesController;
}

export async function start(setting: Setting, imports: ModuleMetadata['imports'] = []) {
  const resources = Array.from({ length: setting.tools / ROUTES_PER_RESOURCE }, (_, index) =>
    resource(index),
  );
  const controllers = setting.extras ? [await filesController(setting)] : [];
  return listen(setting, { imports: [...resources, ...imports], controllers }, async (app) =>
    app.useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true })),
  );
}
