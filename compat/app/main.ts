import { Controller, Delete, Injectable, Module, Param, ParseIntPipe, UseGuards } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { IsInt, IsString, Max } from 'class-validator';
import { McpContext, McpCtx, McpModule, McpTool } from 'nestjs-mcp-tools';
import { LoginGuard, ManagerGuard, Roles } from './guards.js';

class SearchDto {
  @IsString() brand!: string;
  @IsInt() @Max(50) limit: number = 20;
}

@Injectable()
class CarsService {
  @McpTool({ description: 'Find cars.' })
  searchCars(query: SearchDto, @McpCtx() context: McpContext<{ id: string }>) {
    return { brand: query.brand, limit: query.limit, caller: context.user?.id };
  }

  @McpTool({ description: 'Count the takings.' })
  @UseGuards(ManagerGuard)
  countTakings() {
    return { takings: 100 };
  }
}

@Controller('cars')
class CarsController {
  @McpTool({ description: 'Remove a car.' })
  @UseGuards(ManagerGuard)
  @Delete(':id')
  removeCar(@Param('id', ParseIntPipe) id: number) {
    return { removed: id };
  }
}

@Module({
  imports: [McpModule.forRoot({ explorer: true })],
  controllers: [CarsController],
  providers: [CarsService, Roles, { provide: APP_GUARD, useClass: LoginGuard }],
})
class AppModule {}

void NestFactory.create(AppModule).then((app) => app.listen(process.env.PORT!, '127.0.0.1'));
